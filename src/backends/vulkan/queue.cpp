#include "backends/vulkan/queue.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cubist::vulkan {
namespace {

constexpr VkPipelineStageFlags device_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags device_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags device_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

/// Batches double up to this size, so that an idle device starts at once and a busy one is seldom
/// sent anything.
constexpr unsigned largest_batch = 128;
constexpr std::size_t most_retired_bytes = std::size_t{256} << 20U;

}  // namespace

Queue::Queue(const Connection& api, std::uint32_t family, const Allocator& allocator) : api_(api) {
  api.vkGetDeviceQueue(api.device, family, 0, &queue_);
  const VkSemaphoreTypeCreateInfo timeline{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                           .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &timeline};
  check(api.vkCreateSemaphore(api.device, &semaphore, nullptr, &finished_), "make a semaphore");
  for (Recorder& recorder : recorders_) {
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = family};
    check(api.vkCreateCommandPool(api.device, &pool, nullptr, &recorder.pool),
          "make a command pool");
    const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = recorder.pool,
                                          .commandBufferCount = 1};
    check(api.vkAllocateCommandBuffers(api.device, &one, &recorder.commands),
          "make a command buffer");
  }
  for (Stage& stage : stages_) stage.buffer = allocator.allocate(max_staged_bytes, Purpose::upload);
}

VkCommandBuffer Queue::commands() {
  if (open_ != nullptr) return open_;
  if (submitted_ >= recorders_.size()) wait_for(submitted_ + 1 - recorders_.size());
  const Recorder& recorder = recorders_[submitted_ % recorders_.size()];
  check(api_.vkResetCommandPool(api_.device, recorder.pool, 0), "reuse a command buffer");
  const VkCommandBufferBeginInfo once{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(api_.vkBeginCommandBuffer(recorder.commands, &once), "record commands");
  return open_ = recorder.commands;
}

void Queue::bind(VkPipeline pipeline) {
  if (bound_ != pipeline)
    api_.vkCmdBindPipeline(commands(), VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  bound_ = pipeline;
}

void Queue::barrier(VkPipelineStageFlags stages, VkAccessFlags accesses) {
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = device_writes,
                               .dstAccessMask = device_reads | device_writes | accesses};
  api_.vkCmdPipelineBarrier(commands(), device_stages, device_stages | stages, 0, 1, &memory, 0,
                            nullptr, 0, nullptr);
  ++barriers_;
}

void Queue::order(const Uses& uses, bool writes) {
  if (uses.written == barriers_ || (writes && uses.read == barriers_)) barrier(0, 0);
}

void Queue::end_command(bool is_long) {
  if (++batch_size_ < batch_limit_ && !is_long) return;
  batch_limit_ = std::min(2 * batch_limit_, largest_batch);
  submit();
}

void Queue::submit() {
  VkCommandBuffer batch = std::exchange(open_, nullptr);
  if (batch == nullptr) return;
  bound_ = nullptr;
  batch_size_ = 0;
  check(api_.vkEndCommandBuffer(batch), "record commands");
  const std::uint64_t number = submitted_ + 1;
  const VkTimelineSemaphoreSubmitInfo signal{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &number};
  const VkSubmitInfo work{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &batch,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &finished_};
  check(api_.vkQueueSubmit(queue_, 1, &work, nullptr), "submit work");
  submitted_ = number;
}

void Queue::wait_for(std::uint64_t batch) {
  if (batch > submitted_) submit();
  batch = std::min(batch, submitted_);  // a batch that the driver refused never ends
  const VkSemaphoreWaitInfo wait{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &finished_,
                                 .pValues = &batch};
  check(api_.vkWaitSemaphores(api_.device, &wait, UINT64_MAX), "finish its work");
}

void Queue::finish() {
  wait_for(newest_batch());
  batch_limit_ = 1;
  retired_.clear();
  retired_bytes_ = 0;
}

void Queue::show_to_host() { barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT); }

Queue::Staged Queue::stage(std::span<const std::byte> bytes) {
  if (staged_bytes_ + bytes.size() > max_staged_bytes) {
    submit();
    wait_for(stages_[1].last_batch);
    std::swap(stages_[0], stages_[1]);
    staged_bytes_ = 0;
  }
  Stage& stage = stages_[0];
  const std::size_t offset =
      std::exchange(staged_bytes_, (staged_bytes_ + bytes.size() + 63) / 64 * 64);
  std::memcpy(stage.buffer.mapped + offset, bytes.data(), bytes.size());
  stage.last_batch = submitted_ + 1;
  return {stage.buffer.handle(), offset, stage.buffer.address + offset};
}

void Queue::retire(Buffer buffer) {
  retired_bytes_ += buffer.bytes;
  retired_.emplace_back(newest_batch(), std::move(buffer));
}

void Queue::collect() {
  if (retired_.empty()) return;
  if (retired_bytes_ > most_retired_bytes) wait_for(retired_.back().first);
  std::uint64_t finished = 0;
  check(api_.vkGetSemaphoreCounterValue(api_.device, finished_, &finished), "follow its work");
  for (; !retired_.empty() && retired_.front().first <= finished; retired_.pop_front()) {
    retired_bytes_ -= retired_.front().second.bytes;
  }
}

}  // namespace cubist::vulkan
