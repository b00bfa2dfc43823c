find_package(CLI11 REQUIRED)
target_link_libraries(nbody PRIVATE photo_image CLI11::CLI11)
# The work is the kernels'; the rest would only compile slower.
target_compile_options(nbody PRIVATE -O0)
