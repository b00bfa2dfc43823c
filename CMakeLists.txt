cmake_minimum_required(VERSION 3.25)
project(cubist VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Compute kernels in plain C++, compiled at run time for GPUs and CPUs")

option(CUBIST_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CUBIST_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(CUBIST_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CUBIST_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/mlir.cmake)

add_subdirectory(src)
if(CUBIST_BUILD_TESTS)
  enable_testing()
endif()
if(CUBIST_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CUBIST_BUILD_TESTS)
  add_subdirectory(tools/cubist-opt)
  add_subdirectory(tests)
endif()
