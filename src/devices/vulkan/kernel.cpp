#include "devices/vulkan/kernel.hpp"

#include <cstring>
#include <string>

#include "base/bytes.hpp"
#include "devices/vulkan/queue.hpp"
#include "hal/grid_parts.hpp"

namespace cubist::vulkan {

struct Pipelines::Stored {
  std::string name;
  Code code;
  std::uint64_t units = 0;
  std::string cache;  ///< The driver's, of this pipeline alone.

  friend void transfer(auto& bytes, Stored& stored) {
    Code& code = stored.code;
    Layout& layout = code.layout;
    bytes(stored.name, stored.units, stored.cache, code.words, code.buffers, code.uses_planes,
          code.needs_full_planes, layout.fields, layout.bytes, layout.is_spilled, layout.tables);
  }
};

namespace {

Owned<VkShaderModule> make_module(const Connection& api, const Code& code,
                                  const std::string& name) {
  const VkShaderModuleCreateInfo source{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = std::span(code.words).size_bytes(),
                                        .pCode = code.words.data()};
  VkShaderModule module = nullptr;
  check(api.vkCreateShaderModule(api.device, &source, nullptr, &module), "load " + name);
  return {module, {api.device, api.vkDestroyShaderModule}};
}

Owned<VkPipelineCache> make_cache(const Connection& api, const std::string& contents) {
  const VkPipelineCacheCreateInfo request{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                          .initialDataSize = contents.size(),
                                          .pInitialData = contents.data()};
  VkPipelineCache cache = nullptr;
  check(api.vkCreatePipelineCache(api.device, &request, nullptr, &cache), "make a pipeline cache");
  return {cache, {api.device, api.vkDestroyPipelineCache}};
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
                                  static_cast<std::uint32_t>(adapter.processor.max_push_bytes)};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &range};
  check(api.vkCreatePipelineLayout(api.device, &layout, nullptr, &shape_),
        "make a pipeline layout");
}

hal::Compiled Pipelines::compile(const trace::Record& record, const Dump& dump) const {
  Stored stored{.name = record.signature.name,
                .code = generate(record, adapter_.processor, dump),
                .units = record.signature.units.volume()};
  std::unique_ptr<hal::Kernel> kernel = make(stored);
  return hal::compiled(std::move(kernel), stored.code.log, base::to_bytes(stored));
}

std::unique_ptr<hal::Kernel> Pipelines::load(std::string_view bytes) const {
  auto stored = base::from_bytes<Stored>(bytes);
  return make(stored);
}

std::unique_ptr<hal::Kernel> Pipelines::make(Stored& stored) const {
  const Code& code = stored.code;
  const Owned<VkShaderModule> module = make_module(api_, code, stored.name);
  const Owned<VkPipelineCache> cache = make_cache(api_, stored.cache);
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo plane{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<std::uint32_t>(adapter_.processor.target.plane_size)};
  const VkComputePipelineCreateInfo request{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = code.uses_planes && adapter_.chooses_plane_size ? &plane : nullptr,
                .flags = code.needs_full_planes
                             ? unsigned{VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT}
                             : 0U,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = shape_};
  VkPipeline handle = nullptr;
  check(api_.vkCreateComputePipelines(api_.device, cache.get(), 1, &request, nullptr, &handle),
        "compile " + stored.name);

  auto pipeline = std::make_unique<Pipeline>();
  pipeline->handle = {handle, {api_.device, api_.vkDestroyPipeline}};
  if (stored.cache.empty()) stored.cache = contents_of(api_, cache.get());
  pipeline->shape = shape_;
  pipeline->layout = code.layout;
  pipeline->buffers = code.buffers;
  pipeline->units = stored.units;
  if (!code.layout.tables.empty()) {
    pipeline->tables = queue_.upload_constants(std::exchange(pipeline->layout.tables, {}));
  }
  return pipeline;
}

// NOLINTNEXTLINE(*-member-init): only `size_` of them are used
FieldBytes::FieldBytes(const Pipeline& pipeline, const hal::Dispatch& dispatch, Extent first)
    : size_(pipeline.layout.bytes) {
  for (const Field& field : pipeline.layout.fields) {
    std::uint64_t value = 0;
    switch (field.kind) {
      case Field::Kind::address: value = hal::address_of(dispatch.buffers[field.number]); break;
      case Field::Kind::length: value = dispatch.buffers[field.number].length; break;
      case Field::Kind::scalar: value = dispatch.scalars[field.number]; break;
      case Field::Kind::cube_count: value = hal::along(dispatch.cubes, field.number); break;
      case Field::Kind::first_cube: value = hal::along(first, field.number); break;
      case Field::Kind::zero: break;
      case Field::Kind::tables: value = pipeline.tables.address; break;
    }
    std::memcpy(&bytes_[field.offset], &value, sizeof value);  // the next field covers any excess
  }
}

}  // namespace cubist::vulkan
