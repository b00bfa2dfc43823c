set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)  # a test links these parts again
find_package(SQLite3 3.35 REQUIRED)
find_package(TBB REQUIRED)
find_path(CUBIST_SPIRV_HEADERS spirv/unified1/spirv.hpp11 REQUIRED)

cubist_tablegen(cubist_dialect compiler/ir/dialect.td
  ir/dialect.h.inc:dialect-decls ir/dialect.cpp.inc:dialect-defs
  ir/enums.h.inc:enum-decls ir/enums.cpp.inc:enum-defs
  ir/interfaces.h.inc:op-interface-decls ir/interfaces.cpp.inc:op-interface-defs
  ir/types.h.inc:typedef-decls ir/types.cpp.inc:typedef-defs
  ir/ops.h.inc:op-decls ir/ops.cpp.inc:op-defs)

add_library(cubist SHARED)
add_library(cubist::cubist ALIAS cubist)

# A part of the library: all sources in and below some FOLDERS, less those below the folders after
# EXCEPT. They share one precompiled header: a file, or that of another part.
function(cubist_part name)
  cmake_parse_arguments(part "" "PRECOMPILE" "FOLDERS;EXCEPT" ${ARGN})
  list(TRANSFORM part_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${part_FOLDERS})
  foreach(folder IN LISTS part_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -ffunction-sections -fdata-sections)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(TARGET ${part_PRECOMPILE})
    target_precompile_headers(${name} REUSE_FROM ${part_PRECOMPILE})
  else()
    target_precompile_headers(${name} PRIVATE ${part_PRECOMPILE})
  endif()
  target_link_libraries(cubist PRIVATE ${name})
  set_property(GLOBAL APPEND PROPERTY cubist_parts ${name})
endfunction()

function(cubist_uses_llvm name)
  target_compile_options(${name} PUBLIC ${llvm_compile_options})
  target_include_directories(${name} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
endfunction()

function(cubist_uses_mlir name)
  add_dependencies(${name} cubist_dialect)
  target_compile_options(${name} PUBLIC ${llvm_compile_options})
  target_include_directories(${name} SYSTEM PUBLIC ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS}
                             ${PROJECT_BINARY_DIR}/generated)
endfunction()

# A device that has a CMakeLists.txt makes a part of its own.
file(GLOB separate_devices CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     devices/*/CMakeLists.txt)
list(TRANSFORM separate_devices REPLACE /CMakeLists.txt "")

cubist_part(cubist_language FOLDERS base trace polyfill lang PRECOMPILE precompiled/standard.hpp)
cubist_part(cubist_compiler FOLDERS compiler EXCEPT compiler/llvm PRECOMPILE precompiled/mlir.hpp)
cubist_part(cubist_compiler_llvm FOLDERS compiler/llvm PRECOMPILE precompiled/llvm.hpp)
cubist_part(cubist_hal FOLDERS hal calibration PRECOMPILE cubist_language)
cubist_part(cubist_devices FOLDERS devices EXCEPT ${separate_devices}
            PRECOMPILE precompiled/standard.hpp)
cubist_part(cubist_runtime FOLDERS runtime PRECOMPILE precompiled/standard.hpp)
# src/lang holds bodies for cubist/lang. Under that name, the tracer reports the user's line instead.
file(GLOB_RECURSE language_bodies CONFIGURE_DEPENDS lang/*.cpp)
set_source_files_properties(${language_bodies} PROPERTIES COMPILE_OPTIONS
                            -fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/lang=cubist/lang)
set_source_files_properties(runtime/compile/compiled_json.cpp runtime/cache/digest.cpp
                            runtime/profile/report.cpp PROPERTIES COMPILE_OPTIONS
                            "-isystem;${LLVM_INCLUDE_DIR};${llvm_compile_options}")
cubist_uses_mlir(cubist_compiler)
cubist_uses_mlir(cubist_compiler_llvm)
set_source_files_properties(compiler/llvm/amdgpu/link.cpp PROPERTIES COMPILE_OPTIONS
                            "-isystem;${CUBIST_LLD_HEADERS}")
cubist_uses_llvm(cubist_devices)
target_include_directories(cubist_compiler SYSTEM PRIVATE ${CUBIST_SPIRV_HEADERS})
target_link_libraries(cubist_runtime PUBLIC SQLite::SQLite3 TBB::tbb)
target_link_libraries(cubist_language PUBLIC TBB::tbb)
target_link_libraries(cubist_hal PUBLIC TBB::tbb)
target_link_libraries(cubist_devices PUBLIC TBB::tbb)

cubist_link_mlir(cubist)
# The build id is in the disk cache's key.
target_link_options(cubist PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions LINKER:--build-id
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(TARGET cubist APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# See runtime/host/late_destructors.cpp.
target_link_options(cubist PRIVATE LINKER:--wrap=__cxa_atexit,--wrap=__cxa_thread_atexit
                    LINKER:-z,nodelete)
# See base/older_runtimes.cpp.
target_link_options(cubist PRIVATE LINKER:--wrap=arc4random
                    LINKER:--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
target_compile_features(cubist PUBLIC cxx_std_20)
target_include_directories(cubist PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(cubist PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${cubist_soversion})

# The backend in the current folder. Without one of the headers that it NEEDS, it is left out, and
# its device is listed as unavailable with the reason.
function(cubist_optional_backend name)
  cmake_parse_arguments(backend "" "" "NEEDS" ${ARGN})
  cubist_find_headers(folders missing ${backend_NEEDS})
  if(missing)
    list(JOIN missing ", " missing)
    message(WARNING "The ${name} device is left out for lack of ${missing}")
    configure_file(../absent.cpp.in absent.cpp @ONLY)
    add_library(cubist_${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/absent.cpp)
    target_include_directories(cubist_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
                               ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(cubist PRIVATE cubist_${name})
  else()
    cubist_part(cubist_${name} FOLDERS . PRECOMPILE cubist_devices)
    cubist_uses_llvm(cubist_${name})
    target_include_directories(cubist_${name} SYSTEM PRIVATE ${folders})
  endif()
  set(CUBIST_${name}_LACKS "${missing}" CACHE INTERNAL "")
endfunction()

add_subdirectory(collectives)
add_subdirectory(kernels)
foreach(folder IN LISTS separate_devices)
  add_subdirectory(${folder})
endforeach()

# Optimising it would only slow the build. It comes last, so that the linker takes every inline
# function from an optimised part if one has it.
cubist_part(cubist_selftest FOLDERS selftest PRECOMPILE precompiled/standard.hpp)
target_compile_options(cubist_selftest PRIVATE -O0)
