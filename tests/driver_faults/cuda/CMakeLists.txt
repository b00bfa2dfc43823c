add_library(cubist_test_cuda MODULE idle.cpp stand_in.cpp)
target_include_directories(cubist_test_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/src)
# Once a test has loaded it, it is what that name finds.
target_link_options(cubist_test_cuda PRIVATE LINKER:-soname,libcuda.so.1)
