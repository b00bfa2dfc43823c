find_package(CLI11 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_library(CUBIST_EXIF_LIBRARY exif REQUIRED)

add_library(photo_image STATIC image/image.cpp image/jpeg.cpp image/orientation.cpp image/png.cpp)
target_include_directories(photo_image PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(photo_image PUBLIC JPEG::JPEG PNG::PNG ${CUBIST_EXIF_LIBRARY})

target_link_libraries(photo PRIVATE photo_image CLI11::CLI11)
# The pixels are the work of the kernels and of photo_image; the rest would only compile slower.
target_compile_options(photo PRIVATE -O0)
