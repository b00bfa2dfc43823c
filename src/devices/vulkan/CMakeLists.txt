cubist_optional_backend(vulkan NEEDS vulkan/vulkan_core.h vma/vk_mem_alloc.h)
if(NOT CUBIST_vulkan_LACKS)
  # The loader is opened at run time.
  target_compile_definitions(cubist_vulkan PRIVATE VK_NO_PROTOTYPES VMA_STATIC_VULKAN_FUNCTIONS=0
                             VMA_VULKAN_VERSION=1002000)
  # Most members of Vulkan's structures are rightly left 0.
  target_compile_options(cubist_vulkan PRIVATE -Wno-missing-field-initializers)
endif()
