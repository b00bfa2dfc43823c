# Any MLIR 22, found through MLIR_DIR. It is linked from static archives where it has them: the
# shared libLLVM starts ten times slower, and clashes with another LLVM in the user's process.

set(mlir_advice "Set MLIR_DIR to the folder of MLIR 22's MLIRConfig.cmake, or use the binary \
package, which needs no LLVM (docs/install.md).")
find_package(MLIR QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "Cubist finds no MLIR. ${mlir_advice}")
elseif(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Cubist finds MLIR ${LLVM_VERSION} in ${MLIR_DIR}. ${mlir_advice}")
endif()
set(llvm_gpu_targets NVPTX AMDGPU)
foreach(gpu IN LISTS llvm_gpu_targets)
  if(NOT gpu IN_LIST LLVM_TARGETS_TO_BUILD)
    message(FATAL_ERROR "The LLVM in ${LLVM_DIR} lacks the ${gpu} target. ${mlir_advice}")
  endif()
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/lld.cmake)
find_program(CUBIST_MLIR_TABLEGEN mlir-tblgen NO_CACHE NO_DEFAULT_PATH REQUIRED
             HINTS ${MLIR_INSTALL_PREFIX}/bin ${LLVM_TOOLS_BINARY_DIR})

# A class that derives from one of LLVM's would refer to type information that is not there.
set(llvm_compile_options)
if(NOT LLVM_ENABLE_RTTI)
  set(llvm_compile_options -fno-rtti)
endif()

set(llvm_components orcjit passes native nvptxcodegen amdgpucodegen amdgpuasmparser
                    ${lld_llvm_components})
execute_process(
  COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${LLVM_TOOLS_BINARY_DIR}/llvm-config
          --link-static --libnames ${llvm_components}
  OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET
  RESULT_VARIABLE lacks_llvm_archives)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
# Only link-time optimisation would use it, and Debian packages it apart.
list(FILTER llvm_archives EXCLUDE REGEX Polly)
list(TRANSFORM llvm_archives PREPEND ${LLVM_LIBRARY_DIR}/)
get_target_property(mlir_library_type MLIRIR TYPE)

include(CMakeDependentOption)
cmake_dependent_option(CUBIST_STATIC_LLVM "Link LLVM and MLIR into the library" ON
                       "NOT lacks_llvm_archives;mlir_library_type STREQUAL STATIC_LIBRARY" OFF)
if(NOT CUBIST_STATIC_LLVM)
  message(WARNING "Cubist is linked with LLVM's shared libraries. It will need them to run, and \
may clash with another LLVM in the same process.")
endif()

# What LLVM's archives use of the system.
set(llvm_system_libraries ${CMAKE_DL_LIBS})
if(LLVM_ENABLE_ZLIB)
  find_package(ZLIB REQUIRED)
  list(APPEND llvm_system_libraries ZLIB::ZLIB)
endif()
if(LLVM_ENABLE_ZSTD)
  find_library(CUBIST_ZSTD_LIBRARY zstd REQUIRED)
  list(APPEND llvm_system_libraries ${CUBIST_ZSTD_LIBRARY})
endif()

# Gives the archives of the named MLIR libraries and of all that they depend on. Their imported
# targets would bring in the shared libLLVM.
function(cubist_mlir_archives result)
  set(pending ${ARGN})
  set(seen)
  set(archives)
  while(pending)
    list(POP_FRONT pending library)
    if(library MATCHES "^MLIR" AND NOT library IN_LIST seen)
      list(APPEND seen ${library})
      get_target_property(archive ${library} LOCATION)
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
  set(libraries MLIRArithDialect MLIRFuncDialect MLIRMathDialect MLIRSCFDialect MLIRTransforms
                ${ARGN})
  if(CUBIST_STATIC_LLVM)
    cubist_mlir_archives(mlir_archives ${libraries})
    string(JOIN "," archives ${mlir_archives} ${lld_archives} ${llvm_archives})
    set(libraries "$<LINK_GROUP:RESCAN,${archives}>" ${llvm_system_libraries})
  elseif(LLVM_LINK_LLVM_DYLIB)
    list(APPEND libraries ${lld_archives} LLVM ${llvm_system_libraries})
  else()
    llvm_map_components_to_libnames(llvm_libraries ${llvm_components})
    list(APPEND libraries ${lld_archives} ${llvm_libraries} ${llvm_system_libraries})
  endif()
  target_link_libraries(${target} PRIVATE ${libraries} lld_redirections)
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
      COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} ${CUBIST_MLIR_TABLEGEN} ${includes}
              -I${source_folder} --gen-${generator} ${source} --write-if-changed -o ${output})
    list(APPEND outputs ${output})
  endforeach()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()
