#include "devices/vulkan/recorder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <llvm/ADT/STLExtras.h>

#include "devices/vulkan/kernel.hpp"
#include "hal/arguments.hpp"

namespace cubist::vulkan {
namespace {

constexpr VkPipelineStageFlags device_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags device_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags device_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

VkBuffer handle_of(hal::Place place) {
  return static_cast<const DeviceMemory*>(place.memory)->buffer.handle;
}

}  // namespace

bool Ranges::meets(std::uint64_t start, std::uint64_t bytes) const {
  const auto next = std::ranges::upper_bound(ranges_, start, {}, &Range::end);
  return next != ranges_.end() && next->start < start + bytes;
}

void Ranges::add(std::uint64_t start, std::uint64_t bytes) {
  const std::uint64_t end = start + bytes;
  const auto first = std::ranges::lower_bound(ranges_, start, {}, &Range::end);
  const auto last = std::ranges::upper_bound(first, ranges_.end(), end, {}, &Range::start);
  if (first == last) {
    ranges_.insert(first, {start, end});
    return;
  }
  *first = {std::min(first->start, start), std::max(std::prev(last)->end, end)};
  ranges_.erase(std::next(first), last);
}

void Recorder::barrier(bool for_host) {
  const VkMemoryBarrier memory{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = device_writes,
      .dstAccessMask = device_reads | device_writes | (for_host ? VK_ACCESS_HOST_READ_BIT : 0)};
  api_.vkCmdPipelineBarrier(commands(), device_stages,
                            device_stages | (for_host ? VK_PIPELINE_STAGE_HOST_BIT : 0), 0, 1,
                            &memory, 0, nullptr, 0, nullptr);
  read_.clear();
  written_.clear();
}

void Recorder::order(std::span<const Access> accesses) {
  const auto must_wait = [&](const Access& access) {
    return written_.meets(access.start, access.bytes) ||
           (access.writes && read_.meets(access.start, access.bytes));
  };
  if (std::ranges::any_of(accesses, must_wait)) barrier();
  for (const Access& access : accesses) {
    (access.writes ? written_ : read_).add(access.start, access.bytes);
  }
}

void Recorder::launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const auto& pipeline = static_cast<const Pipeline&>(kernel);
  accesses_.clear();
  for (const auto [binding, use] : llvm::zip_equal(dispatch.buffers, pipeline.buffers)) {
    if (binding.bytes != 0 && (use.reads || use.writes))
      accesses_.push_back({hal::address_of(binding), binding.bytes, use.writes});
  }
  order(accesses_);
  const Extent groups{dispatch.cubes.x * pipeline.parts, dispatch.cubes.y, dispatch.cubes.z};
  hal::for_each_part(groups, max_cubes_, [&](Extent first, Extent part) {
    std::array<std::byte, abi::max_parameter_bytes> block;
    hal::write_fields(pipeline.arguments.fields, dispatch, first, block.data(),
                      [&](const abi::Field& /*table*/) { return pipeline.table.address; });
    std::span<const std::byte> pushed(block.data(), pipeline.arguments.bytes);
    VkDeviceAddress address = 0;
    if (pipeline.arguments.by_address) {
      address = stage(pushed);
      pushed = std::as_bytes(std::span(&address, 1));
    }
    VkCommandBuffer open = commands();
    if (!pushed.empty()) {
      api_.vkCmdPushConstants(open, pipeline.shape, VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed.size(),
                              pushed.data());
    }
    if (std::exchange(bound_, pipeline.handle.get()) != pipeline.handle.get())
      api_.vkCmdBindPipeline(open, VK_PIPELINE_BIND_POINT_COMPUTE, bound_);
    api_.vkCmdDispatch(open, part.x, part.y, part.z);
  });
}

void Recorder::copy(const hal::Copy& copy) {
  order({{{copy.from.address(), copy.bytes, false}, {copy.to.address(), copy.bytes, true}}});
  const VkBufferCopy region{copy.from.offset, copy.to.offset, copy.bytes};
  api_.vkCmdCopyBuffer(commands(), handle_of(copy.from), handle_of(copy.to), 1, &region);
  if (copy.to.memory->host != nullptr) barrier(true);
}

void Recorder::clear(const hal::Clear& clear) {
  order({{{clear.place.address(), clear.bytes, true}}});
  api_.vkCmdFillBuffer(commands(), handle_of(clear.place), clear.place.offset, clear.bytes, 0);
}

void Recorder::execute(VkCommandBuffer recorded) {
  order({{{0, UINT64_MAX, true}}});
  api_.vkCmdExecuteCommands(commands(), 1, &recorded);
  forget_pipeline();
}

}  // namespace cubist::vulkan
