#include "devices/vulkan/kernel.hpp"

#include <string>

#include "devices/vulkan/queue.hpp"

namespace cubist::vulkan {
namespace {

Owned<VkShaderModule> make_module(const Connection& api, const abi::Binary& binary) {
  const VkShaderModuleCreateInfo source{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = binary.code.size(),
      .pCode = reinterpret_cast<const std::uint32_t*>(binary.code.data())};
  VkShaderModule module = nullptr;
  check(api.vkCreateShaderModule(api.device, &source, nullptr, &module), "load " + binary.name);
  return api.own(module, api.vkDestroyShaderModule);
}

Owned<VkPipelineCache> make_cache(const Connection& api, const std::string& contents) {
  const VkPipelineCacheCreateInfo request{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                          .initialDataSize = contents.size(),
                                          .pInitialData = contents.data()};
  VkPipelineCache cache = nullptr;
  check(api.vkCreatePipelineCache(api.device, &request, nullptr, &cache), "make a pipeline cache");
  return api.own(cache, api.vkDestroyPipelineCache);
}

std::string contents_of(const Connection& api, VkPipelineCache cache) {
  std::size_t size = 0;
  check(api.vkGetPipelineCacheData(api.device, cache, &size, nullptr), "read a pipeline cache");
  std::string contents(size, '\0');
  check(api.vkGetPipelineCacheData(api.device, cache, &size, contents.data()),
        "read a pipeline cache");
  contents.resize(size);
  return contents;
}

}  // namespace

Pipelines::Pipelines(const Adapter& adapter, const Connection& api, Queue& queue)
    : adapter_(adapter), api_(api), queue_(queue) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  static_cast<std::uint32_t>(adapter.profile.max_push_bytes)};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &range};
  VkPipelineLayout shape = nullptr;
  check(api.vkCreatePipelineLayout(api.device, &layout, nullptr, &shape), "make a pipeline layout");
  shape_ = api.own(shape, api.vkDestroyPipelineLayout);
}

std::unique_ptr<hal::Kernel> Pipelines::load(abi::Binary& binary) const {
  api_.require_open();
  const Owned<VkShaderModule> module = make_module(api_, binary);
  const Owned<VkPipelineCache> cache = make_cache(api_, binary.driver_cache);
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo plane{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<std::uint32_t>(adapter_.profile.target.plane_size)};
  const VkComputePipelineCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = binary.shape.uses_planes && adapter_.chooses_plane_size ? &plane : nullptr,
                .flags = binary.shape.needs_full_planes
                             ? unsigned{VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT}
                             : 0U,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = binary.entry.c_str()},
      .layout = shape_.get()};
  VkPipeline handle = nullptr;
  check(api_.vkCreateComputePipelines(api_.device, cache.get(), 1, &request, nullptr, &handle),
        "compile " + binary.name);

  auto pipeline = std::make_unique<Pipeline>();
  pipeline->handle = api_.own(handle, api_.vkDestroyPipeline);
  if (binary.driver_cache.empty()) binary.driver_cache = contents_of(api_, cache.get());
  pipeline->shape = shape_.get();
  pipeline->arguments = binary.arguments;
  pipeline->buffers = binary.buffers;
  pipeline->units = binary.shape.units;
  pipeline->parts = binary.shape.parts;
  if (!binary.table.empty())
    pipeline->table = queue_.upload_constants(std::as_bytes(std::span(binary.table)));
  return pipeline;
}

}  // namespace cubist::vulkan
