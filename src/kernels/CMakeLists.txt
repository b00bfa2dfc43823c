# The kernel library. Like a user's code, it sees only the public headers and its own; the
# exceptions are runtime/streams/fresh_numbers.hpp and runtime/streams/span.hpp.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(cubist_kernels OBJECT ${sources})
target_include_directories(cubist_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/src)
target_precompile_headers(cubist_kernels PRIVATE precompiled.hpp)
set_target_properties(cubist_kernels PROPERTIES CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON)
# Nearly all of it runs only while a kernel is recorded. Errors name `cubist/kernels/FILE:LINE`.
target_compile_options(cubist_kernels PRIVATE -O1 -ffunction-sections -fdata-sections
                       -fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}=cubist/kernels)
target_link_libraries(cubist PRIVATE cubist_kernels)
