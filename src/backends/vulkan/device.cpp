// The vulkan device: one compute queue of a logical device.

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <string>

#include "backends/vulkan/backend.hpp"
#include "backends/vulkan/codegen.hpp"
#include "backends/vulkan/exporter.hpp"
#include "backends/vulkan/queue.hpp"
#include "cubist/error.hpp"
#include "hal/argument_words.hpp"
#include "hal/float_environment.hpp"
#include "hal/gpu_drivers.hpp"
#include "hal/grid_parts.hpp"

namespace cubist::vulkan {
namespace {

struct LockedQueue : Queue {
  using Queue::Queue;
  std::mutex mutex;
};

class DeviceMemory : public hal::AddressedMemory {
 public:
  DeviceMemory(LockedQueue& queue, Buffer buffer)
      : AddressedMemory(buffer.address), queue_(queue), buffer_(std::move(buffer)) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() override {
    const std::scoped_lock lock(queue_.mutex);
    queue_.retire(std::move(buffer_));
  }

  static Uses& uses_of(hal::Memory& memory) { return static_cast<DeviceMemory&>(memory).uses_; }
  /// For a command that uses no other buffer. The queue is locked.
  static VkBuffer use(hal::Memory& memory, bool writes) {
    auto& own = static_cast<DeviceMemory&>(memory);
    own.queue_.order(own.uses_, writes);
    own.queue_.note(own.uses_, writes);
    return own.buffer_.handle();
  }

 private:
  LockedQueue& queue_;
  Buffer buffer_;
  Uses uses_;
};

struct Pipeline : hal::Kernel {
  Owned<VkPipeline> handle;
  Layout layout;
  std::vector<analysis::BufferAccess::Use> buffers;
  std::unique_ptr<hal::Memory> tables;
  std::uint64_t units = 0;
};

/// The values of a kernel's fields for one dispatch.
class FieldBytes {
 public:
  // NOLINTNEXTLINE(*-member-init): only `size_` of them are used
  FieldBytes(const Pipeline& pipeline, const hal::Dispatch& dispatch, Extent first)
      : size_(pipeline.layout.bytes) {
    const auto along = [](Extent extent, unsigned axis) {
      return std::array{extent.x, extent.y, extent.z}[axis];
    };
    for (const Field& field : pipeline.layout.fields) {
      std::uint64_t value = 0;
      switch (field.kind) {
        case Field::Kind::address: value = hal::address_of(dispatch.buffers[field.number]); break;
        case Field::Kind::length: value = dispatch.buffers[field.number].length; break;
        case Field::Kind::scalar: value = dispatch.scalars[field.number]; break;
        case Field::Kind::cube_count: value = along(dispatch.cubes, field.number); break;
        case Field::Kind::first_cube: value = along(first, field.number); break;
        case Field::Kind::tables: value = DeviceMemory::address_of(*pipeline.tables); break;
      }
      std::memcpy(&bytes_[field.offset], &value, sizeof value);  // the next field covers any excess
    }
  }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<std::byte, 8 * (hal::ArgumentWords::max_argument_words + 12)> bytes_;
  std::size_t size_;
};

class VulkanDevice : public hal::Device {
 public:
  explicit VulkanDevice(int ordinal)
      : adapter_(adapters()[ordinal]),
        properties_(adapter_.properties),
        api_(adapter_.connect()),
        allocator_(adapter_, api_),
        queue_(api_, adapter_.queue_family, allocator_),
        download_(allocator_.allocate(Queue::max_staged_bytes, Purpose::download)) {
    properties_.name = "vulkan:" + std::to_string(ordinal);
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                    static_cast<std::uint32_t>(adapter_.processor.max_push_bytes)};
    const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &range};
    check(api_.vkCreatePipelineLayout(api_.device, &layout, nullptr, &layout_),
          "make a pipeline layout");
    const VkPipelineCacheCreateInfo cache{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    check(api_.vkCreatePipelineCache(api_.device, &cache, nullptr, &cache_),
          "make a pipeline cache");
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    const auto attempt = [&] {
      return std::make_unique<DeviceMemory>(queue_, allocator_.allocate(bytes, Purpose::device));
    };
    const std::scoped_lock lock(queue_.mutex);
    queue_.collect();
    try {
      return attempt();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
    }
    queue_.finish();  // frees what queued work held on to
    return attempt();
  }

  void fill_with_zeros(hal::Memory& memory, std::size_t bytes) override {
    const std::scoped_lock lock(queue_.mutex);
    VkBuffer buffer = DeviceMemory::use(memory, true);
    api_.vkCmdFillBuffer(queue_.commands(), buffer, 0, llvm::alignTo(bytes, 4), 0);
    queue_.end_command();
  }

  void write(hal::Memory& memory, std::size_t offset, std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(queue_.mutex);
    for (std::size_t done = 0; done < bytes.size(); done += Queue::max_staged_bytes) {
      const std::size_t size = std::min(bytes.size() - done, Queue::max_staged_bytes);
      const Queue::Staged source = queue_.stage(bytes.subspan(done, size));
      const VkBufferCopy region{source.offset, offset + done, size};
      VkBuffer buffer = DeviceMemory::use(memory, true);
      api_.vkCmdCopyBuffer(queue_.commands(), source.buffer, buffer, 1, &region);
      queue_.end_command();
    }
  }

  void read(hal::Memory& memory, std::size_t offset, std::span<std::byte> bytes) override {
    const std::scoped_lock lock(queue_.mutex);
    for (std::size_t done = 0; done < bytes.size(); done += download_.bytes) {
      const VkBufferCopy region{offset + done, 0, std::min(bytes.size() - done, download_.bytes)};
      VkBuffer buffer = DeviceMemory::use(memory, false);
      api_.vkCmdCopyBuffer(queue_.commands(), buffer, download_.handle(), 1, &region);
      queue_.show_to_host();
      queue_.finish();
      std::memcpy(&bytes[done], download_.mapped, region.size);
    }
  }

  std::unique_ptr<hal::Kernel> compile(const trace::Record& record, const Dump& dump) override {
    Code code = generate(record, adapter_.processor, dump);
    auto kernel = std::make_unique<Pipeline>();
    kernel->handle = make_pipeline(code, record.signature.name);
    if (!code.layout.tables.empty()) {
      kernel->tables = allocate(code.layout.tables.size());
      write(*kernel->tables, 0, std::exchange(code.layout.tables, {}));
    }
    kernel->log = std::move(code.log);
    kernel->layout = std::move(code.layout);
    kernel->buffers = std::move(code.buffers);
    kernel->units = record.signature.units.volume();
    return kernel;
  }

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override {
    const auto& pipeline = static_cast<const Pipeline&>(kernel);
    const auto for_each_buffer = [&](auto visit) {
      for (const auto [binding, use] : llvm::zip_equal(dispatch.buffers, pipeline.buffers)) {
        if (binding.memory != nullptr && (use.reads || use.writes))
          visit(DeviceMemory::uses_of(*binding.memory), use.writes);
      }
    };
    const std::scoped_lock lock(queue_.mutex);
    if (pipeline.tables != nullptr) DeviceMemory::use(*pipeline.tables, false);
    for_each_buffer([&](Uses& uses, bool writes) { queue_.order(uses, writes); });
    for_each_buffer([&](Uses& uses, bool writes) { queue_.note(uses, writes); });
    hal::for_each_part(dispatch.cubes, adapter_.max_cubes, [&](Extent first, Extent part) {
      push(FieldBytes(pipeline, dispatch, first).bytes(), pipeline.layout.is_spilled);
      queue_.bind(pipeline.handle.get());
      api_.vkCmdDispatch(queue_.commands(), part.x, part.y, part.z);
    });
    // From about here the device takes longer over a launch than the host over a submission.
    constexpr std::uint64_t many_units = 1U << 22U;
    queue_.end_command(dispatch.cubes.volume() * pipeline.units >= many_units);
  }

  void sync() override {
    const std::scoped_lock lock(queue_.mutex);
    queue_.finish();
  }

  double time(const std::function<void()>& queue_work) override {
    if (adapter_.timestamp_bits == 0) return Device::time(queue_work);
    const VkQueryPoolCreateInfo two{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                    .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                    .queryCount = 2};
    VkQueryPool pool = nullptr;
    check(api_.vkCreateQueryPool(api_.device, &two, nullptr, &pool), "make timestamps");
    const Owned<VkQueryPool> owner(pool, {api_.device, api_.vkDestroyQueryPool});
    const auto stamp = [&](std::uint32_t number) {
      const std::scoped_lock lock(queue_.mutex);
      api_.vkCmdResetQueryPool(queue_.commands(), pool, number, 1);
      api_.vkCmdWriteTimestamp(queue_.commands(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                               number);
    };
    sync();
    stamp(0);
    try {
      queue_work();
    } catch (...) {
      sync();  // the pool must outlive its commands
      throw;
    }
    stamp(1);
    sync();
    std::array<std::uint64_t, 2> ticks{};
    check(api_.vkGetQueryPoolResults(api_.device, pool, 0, 2, sizeof ticks, ticks.data(),
                                     sizeof ticks[0],
                                     VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "read timestamps");
    return static_cast<double>((ticks[1] - ticks[0]) & llvm::maxUIntN(adapter_.timestamp_bits)) *
           adapter_.timestamp_seconds;
  }

 private:
  void push(std::span<const std::byte> fields, bool is_spilled) {
    VkDeviceAddress address = 0;
    if (is_spilled) {
      address = queue_.stage(fields).address;
      fields = std::as_bytes(std::span(&address, 1));
    }
    if (fields.empty()) return;
    api_.vkCmdPushConstants(queue_.commands(), layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                            fields.size(), fields.data());
  }

  [[nodiscard]] Owned<VkPipeline> make_pipeline(const Code& code, const std::string& name) const {
    const VkShaderModuleCreateInfo source{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = std::span(code.words).size_bytes(),
                                          .pCode = code.words.data()};
    VkShaderModule module = nullptr;
    check(api_.vkCreateShaderModule(api_.device, &source, nullptr, &module), "load " + name);
    const Owned<VkShaderModule> owner(module, {api_.device, api_.vkDestroyShaderModule});

    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo plane{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = static_cast<std::uint32_t>(properties_.target.plane_size)};
    const VkComputePipelineCreateInfo request{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .pNext = code.uses_planes && adapter_.chooses_plane_size ? &plane : nullptr,
                  .flags = code.needs_full_planes
                               ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
                               : 0U,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = layout_};
    VkPipeline pipeline = nullptr;
    check(api_.vkCreateComputePipelines(api_.device, cache_, 1, &request, nullptr, &pipeline),
          "compile " + name);
    return {pipeline, {api_.device, api_.vkDestroyPipeline}};
  }

  const Adapter& adapter_;
  DeviceProperties properties_;
  Connection api_;
  Allocator allocator_;
  LockedQueue queue_;
  Buffer download_;
  VkPipelineLayout layout_ = nullptr;
  VkPipelineCache cache_ = nullptr;
};

std::vector<std::string> enumerate() {
  std::vector<std::string> names;
  for (const Adapter& adapter : adapters()) names.push_back(adapter.properties.description);
  return names;
}

}  // namespace

const hal::Backend backend{
    .name = "vulkan",
    .enumerate = enumerate,
    .open = [](int ordinal, const DeviceOptions& /*options*/) -> std::unique_ptr<hal::Device> {
      const hal::DefaultFloatEnvironment for_a_software_drivers_threads;
      return std::make_unique<VulkanDevice>(ordinal);
    },
    .numbers_its_devices = true,
    .may_be_default =
        [](int ordinal) { return hal::may_have_a_gpu() && adapters()[ordinal].properties.is_gpu; },
    .exporter = &exporter};

}  // namespace cubist::vulkan
