add_library(cubist_test_layer SHARED layer.cpp)
cubist_find_headers(folders missing vulkan/vk_layer.h)
target_include_directories(cubist_test_layer SYSTEM PRIVATE ${folders})
file(GENERATE OUTPUT manifest/layer.json CONTENT [[{
  "file_format_version": "1.2.0",
  "layer": {
    "name": "VK_LAYER_CUBIST_test", "type": "GLOBAL", "description": "Counts and fails",
    "library_path": "$<TARGET_FILE:cubist_test_layer>",
    "api_version": "1.4.0", "implementation_version": "1"
  }
}]])
