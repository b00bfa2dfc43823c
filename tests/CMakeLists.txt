find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(cubist_test_support STATIC ${support_sources})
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

cubist_test_program(conformance)
cubist_test_program(host)
add_subdirectory(compile_errors)
add_subdirectory(lit)
cubist_test_program(check)
cubist_test_program(async)
cubist_test_program(kernels)
cubist_test_program(webgpu)
cubist_test_program(fuzz)
# The check device runs each of the fuzzer's kernel functions for thousands of trips.
set_source_files_properties(fuzz/run.cpp fuzz/operations.cpp PROPERTIES COMPILE_OPTIONS -O2
                            SKIP_PRECOMPILE_HEADERS ON)

if(TARGET photo)
  cubist_test_program(photo photo_image)
  add_dependencies(test-photo photo)
endif()
cubist_test_program(math mpfr)
cubist_test_program(export nlohmann_json::nlohmann_json)
set_source_files_properties(export/validity.cpp PROPERTIES COMPILE_DEFINITIONS
                            CUBIST_SPIRV_VAL="${CUBIST_DEPENDENCIES}/bin/spirv-val")
add_subdirectory(browser)
include(drivers.cmake)
