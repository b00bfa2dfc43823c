# Random kernels, for `cubist selftest` and the fuzzer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cubist_fuzz STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(cubist_fuzz PUBLIC ..)
target_link_libraries(cubist_fuzz PUBLIC cubist::cubist)
target_precompile_headers(cubist_fuzz PRIVATE <cubist/cubist.hpp>)
target_compile_options(cubist_fuzz PRIVATE -O0)
# The check device runs each of the kernel functions for thousands of trips.
set_source_files_properties(run.cpp operations.cpp PROPERTIES COMPILE_OPTIONS -O2
                            SKIP_PRECOMPILE_HEADERS ON)
