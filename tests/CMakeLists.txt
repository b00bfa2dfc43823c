find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX no_disk_cache)
add_library(cubist_test_support STATIC ${support_sources})
# Nothing refers to it, so it would not be linked from an archive.
add_library(cubist_no_disk_cache OBJECT support/no_disk_cache.cpp)
target_link_libraries(cubist_test_support INTERFACE $<TARGET_OBJECTS:cubist_no_disk_cache>)
add_dependencies(cubist_test_support cubist_no_disk_cache)
target_include_directories(cubist_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cubist_test_support PUBLIC cubist::cubist GTest::gmock GTest::gtest)
# Tests spend their time in compiled kernels; optimising the code that records them buys nothing.
target_compile_options(cubist_test_support PUBLIC -O0)
target_precompile_headers(cubist_test_support PRIVATE support/every_device.hpp)

# A GoogleTest program `test-FOLDER` from all sources in a folder.
function(cubist_test_program folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test-${folder} ${sources})
    target_link_libraries(test-${folder} PRIVATE cubist_test_support GTest::gtest_main ${ARGN})
    target_precompile_headers(test-${folder} REUSE_FROM cubist_test_support)
    target_compile_options(test-${folder} PRIVATE -fPIC)
    set_target_properties(test-${folder} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    add_test(NAME ${folder} COMMAND test-${folder})
  endif()
endfunction()

cubist_test_program(conformance Eigen3::Eigen)
cubist_test_program(recording)
# The tracer reads the kernel's stack, registers and machine code, all of which optimising changes.
file(GLOB recording_tests CONFIGURE_DEPENDS recording/*.cpp)
add_executable(test-recording-optimised ${recording_tests})
target_link_libraries(test-recording-optimised PRIVATE cubist_test_support GTest::gtest_main)
set_target_properties(test-recording-optimised PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(test-recording-optimised PRIVATE cubist_optimised)
add_library(cubist_optimised INTERFACE)
target_compile_options(cubist_optimised INTERFACE -O2)  # after the support library's -O0
add_test(NAME recording-optimised COMMAND test-recording-optimised)
cubist_test_program(kernels)
cubist_test_program(library)
cubist_test_program(tiles)
target_include_directories(test-tiles PRIVATE ${PROJECT_SOURCE_DIR}/examples)
cubist_test_program(runtime)
cubist_test_program(cpu)
cubist_test_program(fuzz cubist_fuzz)
cubist_test_program(math mpfr)

if(CMAKE_CROSSCOMPILING)
  include(emulated.cmake)
  return()
endif()

cubist_test_program(host)
add_subdirectory(compile_errors)
add_subdirectory(lit)
add_subdirectory(compiler)
cubist_test_program(check)
cubist_test_program(async)
cubist_test_program(services SQLite::SQLite3 nlohmann_json::nlohmann_json)
add_subdirectory(services)
add_test(NAME stress COMMAND test-runtime --gtest_filter=cpu/Threads.Stress --gtest_output=)
set_tests_properties(stress PROPERTIES ENVIRONMENT CUBIST_STRESS_SECONDS=60)
if(TARGET cubist::collectives)
  cubist_test_program(collectives cubist::collectives)
  find_package(MPI REQUIRED COMPONENTS C)
  cubist_test_program(mpi_threads cubist::collectives MPI::MPI_C)
  target_compile_options(test-mpi_threads PRIVATE -DOMPI_SKIP_MPICXX)
  # Only the first rank writes a report. A failure on any fails the test.
  cubist_mpi_test(collectives-four-ranks -n 1 $<TARGET_FILE:test-collectives>
                  --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-collectives-four-ranks.xml
                  : -n 3 $<TARGET_FILE:test-collectives> --gtest_output=)
endif()
cubist_test_program(webgpu)

if(TARGET photo)
  cubist_test_program(photo photo_image)
  add_dependencies(test-photo photo)
endif()
cubist_test_program(export nlohmann_json::nlohmann_json)
set_source_files_properties(export/validity.cpp PROPERTIES COMPILE_DEFINITIONS
                            CUBIST_SPIRV_VAL="${CUBIST_DEPENDENCIES}/bin/spirv-val")
include(hip/hip.cmake)
add_subdirectory(browser)
include(drivers.cmake)
add_subdirectory(package)
include(manual/manual.cmake)

function(cubist_instruction_set_test set program filter)
  add_test(NAME ${program}-${set} COMMAND test-${program} --gtest_filter=${filter}
           --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${program}-${set}.xml)
  set_property(TEST ${program}-${set} PROPERTY ENVIRONMENT CUBIST_INSTRUCTION_SET=${set} ${ARGN})
endfunction()

# Without mask registers the cpu device generates other code, which AVX-512 would leave untested.
file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512f LIMIT_COUNT 1)
if(has_avx512)
  set(masked_tests Atomics.* Barriers.* Bounds.* ControlFlow.* Examples.* Memory.* Ranges.* Views.*
                   Operations.OnShortVectors Planes.AllUnitsTogether)
  list(JOIN masked_tests :cpu/ filter)
  cubist_instruction_set_test(avx2 conformance cpu/${filter})
  cubist_instruction_set_test(avx2 fuzz cpu/* CUBIST_FUZZ_SEED=300 CUBIST_FUZZ_KERNELS=60)
  cubist_instruction_set_test(avx2 kernels cpu/Matmul.*)
endif()

# Without FMA the math routines emulate it.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  cubist_instruction_set_test(sse4 math cpu/Accuracy.EveryFunction*:cpu/Conversions.Nan*)
  cubist_instruction_set_test(sse4 fuzz cpu/*.AgreeWithCheck CUBIST_FUZZ_SEED=400 CUBIST_FUZZ_KERNELS=20)
endif()
include(thread_sanitizer.cmake)
