set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)  # a test links these parts again
find_package(SQLite3 3.35 REQUIRED)
find_package(TBB REQUIRED)

cubist_tablegen(cubist_dialect compiler/ir/dialect.td
  ir/dialect.h.inc:dialect-decls ir/dialect.cpp.inc:dialect-defs
  ir/enums.h.inc:enum-decls ir/enums.cpp.inc:enum-defs
  ir/interfaces.h.inc:op-interface-decls ir/interfaces.cpp.inc:op-interface-defs
  ir/types.h.inc:typedef-decls ir/types.cpp.inc:typedef-defs
  ir/ops.h.inc:op-decls ir/ops.cpp.inc:op-defs)

# A part of the library: all sources in some folders, which share one precompiled header:
# a file, or that of another part.
function(cubist_part name)
  cmake_parse_arguments(part "" "PRECOMPILE" "FOLDERS" ${ARGN})
  list(TRANSFORM part_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${part_FOLDERS})
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -ffunction-sections -fdata-sections)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(TARGET ${part_PRECOMPILE})
    target_precompile_headers(${name} REUSE_FROM ${part_PRECOMPILE})
  else()
    target_precompile_headers(${name} PRIVATE ${part_PRECOMPILE})
  endif()
endfunction()

function(cubist_uses_mlir name)
  add_dependencies(${name} cubist_dialect)
  target_compile_options(${name} PUBLIC ${llvm_compile_options})
  target_include_directories(${name} SYSTEM PUBLIC ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS}
                             ${PROJECT_BINARY_DIR}/generated)
endfunction()

cubist_part(cubist_language FOLDERS base trace trace/record trace/search polyfill lang
            PRECOMPILE precompiled/standard.hpp)
cubist_part(cubist_runtime FOLDERS hal runtime runtime/cache runtime/compile runtime/host
            runtime/interop runtime/launch runtime/memory runtime/profile runtime/streams runtime/tuning
            PRECOMPILE precompiled/standard.hpp)
cubist_part(cubist_compiler FOLDERS compiler/ir compiler/import compiler/analysis compiler/passes
            compiler/shader compiler/shader/wgsl PRECOMPILE precompiled/mlir.hpp)
cubist_part(cubist_backends FOLDERS compiler/llvm compiler/llvm/cpu compiler/llvm/cpu/passes
            compiler/llvm/simt compiler/llvm/nvptx devices devices/check devices/cpu devices/cuda
            PRECOMPILE precompiled/llvm.hpp)
# src/lang holds bodies for cubist/lang. Under that name, the tracer reports the user's line instead.
file(GLOB language_bodies CONFIGURE_DEPENDS lang/*.cpp)
set_source_files_properties(${language_bodies} PROPERTIES COMPILE_OPTIONS
                            -fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/lang=cubist/lang)
set_source_files_properties(runtime/compile/compiled_json.cpp runtime/cache/digest.cpp
                            runtime/profile/report.cpp PROPERTIES COMPILE_OPTIONS
                            "-isystem;${LLVM_INCLUDE_DIR};${llvm_compile_options}")
cubist_uses_mlir(cubist_compiler)
cubist_uses_mlir(cubist_backends)
target_link_libraries(cubist_runtime PUBLIC SQLite::SQLite3 TBB::tbb)
target_link_libraries(cubist_backends PUBLIC TBB::tbb)

add_library(cubist SHARED)
add_library(cubist::cubist ALIAS cubist)
target_link_libraries(cubist PRIVATE cubist_language cubist_runtime cubist_compiler cubist_backends)
cubist_link_mlir(cubist)
# The build id is in the disk cache's key.
target_link_options(cubist PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions LINKER:--build-id
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# See runtime/host/late_destructors.cpp.
target_link_options(cubist PRIVATE LINKER:--wrap=__cxa_atexit,--wrap=__cxa_thread_atexit
                    LINKER:-z,nodelete)
target_compile_features(cubist PUBLIC cxx_std_20)
target_include_directories(cubist PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(cubist PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${cubist_soversion})

# The backend in the current folder. Without one of the headers that it NEEDS, it is left out, and
# its device is listed as unavailable with the reason.
function(cubist_optional_backend name)
  cmake_parse_arguments(backend "" "" "NEEDS;FOLDERS" ${ARGN})
  cubist_find_headers(folders missing ${backend_NEEDS})
  if(missing)
    list(JOIN missing ", " missing)
    message(WARNING "The ${name} device is left out for lack of ${missing}")
    configure_file(../absent.cpp.in absent.cpp @ONLY)
    add_library(cubist_${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/absent.cpp)
    target_include_directories(cubist_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
                               ${PROJECT_SOURCE_DIR}/src)
  else()
    cubist_part(cubist_${name} FOLDERS . ${backend_FOLDERS} PRECOMPILE cubist_compiler)
    cubist_uses_mlir(cubist_${name})
    target_include_directories(cubist_${name} SYSTEM PRIVATE ${folders})
  endif()
  set(CUBIST_${name}_LACKS "${missing}" CACHE INTERNAL "")
  target_link_libraries(cubist PRIVATE cubist_${name})
endfunction()

add_subdirectory(collectives)
add_subdirectory(kernels)
file(GLOB optional_backends CONFIGURE_DEPENDS devices/*/CMakeLists.txt)
foreach(listing IN LISTS optional_backends)
  cmake_path(GET listing PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
