# MLIR and LLVM as static archives. Their imported targets would bring in the shared libLLVM, which
# starts ten times slower and clashes with any other LLVM in the user's process.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Cubist needs MLIR 22, but found ${LLVM_VERSION} in ${MLIR_DIR}")
endif()
find_package(ZLIB REQUIRED)
find_library(CUBIST_ZSTD_LIBRARY zstd REQUIRED)

execute_process(
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-config --link-static --libfiles
          orcjit passes native nvptxcodegen
  OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")

# Gives the archives of the named MLIR libraries and of all that they depend on.
function(cubist_mlir_archives result)
  set(pending ${ARGN})
  set(archives)
  while(pending)
    list(POP_FRONT pending library)
    set(archive ${LLVM_LIBRARY_DIR}/lib${library}.a)
    if(library MATCHES "^MLIR" AND NOT archive IN_LIST archives)
      list(APPEND archives ${archive})
      get_target_property(needs ${library} INTERFACE_LINK_LIBRARIES)
      if(needs)
        list(APPEND pending ${needs})
      endif()
    endif()
  endwhile()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

# Links a target with those libraries and LLVM, keeping only what it uses and exporting none of it.
function(cubist_link_mlir target)
  cubist_mlir_archives(mlir_archives MLIRArithDialect MLIRFuncDialect MLIRMathDialect
                       MLIRSCFDialect MLIRTransforms ${ARGN})
  string(JOIN "," archives ${mlir_archives} ${llvm_archives})
  target_link_libraries(${target} PRIVATE "$<LINK_GROUP:RESCAN,${archives}>" ZLIB::ZLIB
                        ${CUBIST_ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--exclude-libs,ALL)
endfunction()

# Runs mlir-tblgen on `source`, once for each `output:generator` pair.
function(cubist_tablegen target source)
  set(outputs)
  cmake_path(GET source PARENT_PATH source_folder)
  file(GLOB included CONFIGURE_DEPENDS ${source_folder}/*.td)
  foreach(pair IN LISTS ARGN)
    string(REPLACE ":" ";" pair ${pair})
    list(GET pair 0 output)
    list(GET pair 1 generator)
    set(output ${PROJECT_BINARY_DIR}/generated/${output})
    cmake_path(GET output PARENT_PATH folder)
    file(MAKE_DIRECTORY ${folder})
    list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
    add_custom_command(
      OUTPUT ${output} DEPENDS ${included} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${includes} -I${source_folder}
              --gen-${generator} ${source} --write-if-changed -o ${output})
    list(APPEND outputs ${output})
  endforeach()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()
