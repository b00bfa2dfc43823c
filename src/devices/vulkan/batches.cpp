#include "devices/vulkan/batches.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <llvm/Support/MathExtras.h>

#include "hal/polling.hpp"

namespace cubist::vulkan {
namespace {

/// Batches double up to this size, so that an idle device starts at once and a busy one is seldom
/// sent anything.
constexpr unsigned largest_batch = 128;
constexpr unsigned longest_round_trip = 4;
constexpr unsigned most_batches = 16;
constexpr std::size_t stage_bytes = 1 << 20;

}  // namespace

CommandPool::CommandPool(const Connection& api, std::uint32_t family, VkCommandBufferLevel level) {
  const VkCommandPoolCreateInfo request{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = family};
  api.require_open();
  VkCommandPool handle = nullptr;
  check(api.vkCreateCommandPool(api.device, &request, nullptr, &handle), "make a command pool");
  pool = api.own(handle, api.vkDestroyCommandPool);
  const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = handle,
                                        .level = level,
                                        .commandBufferCount = 1};
  check(api.vkAllocateCommandBuffers(api.device, &one, &commands), "make a command buffer");
}

Batches::Batches(const Adapter& adapter, const Connection& api, const Allocator& allocator)
    : Recorder(api, adapter.max_cubes), api_(api), polls_(adapter.properties.is_gpu) {
  api.vkGetDeviceQueue(api.device, adapter.queue_family, adapter.queue_index, &queue_);
  const VkSemaphoreTypeCreateInfo timeline{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                           .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = &timeline};
  VkSemaphore finished = nullptr;
  check(api.vkCreateSemaphore(api.device, &semaphore, nullptr, &finished), "make a semaphore");
  finished_ = api.own(finished, api.vkDestroySemaphore);
  while (pools_.size() < most_batches)
    pools_.emplace_back(api, adapter.queue_family, VK_COMMAND_BUFFER_LEVEL_PRIMARY);
  for (Stage& stage : stages_) stage.buffer = allocator.allocate(stage_bytes, Purpose::upload);
}

void Batches::require(VkResult result, std::string_view doing) {
  api_.require_open();
  is_lost_ |= result != VK_SUCCESS;
  if (is_lost_) fail(VK_ERROR_DEVICE_LOST, doing);
}

VkCommandBuffer Batches::commands() {
  if (open_ != nullptr) return open_;
  require(VK_SUCCESS, "record commands");
  if (submitted_ >= most_batches) wait(submitted_ + 1 - most_batches);
  if (!retired_.empty()) follow();
  const CommandPool& next = pools_[submitted_ % most_batches];
  check(api_.vkResetCommandPool(api_.device, next.pool.get(), 0), "reuse a command buffer");
  const VkCommandBufferBeginInfo once{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(api_.vkBeginCommandBuffer(next.commands, &once), "record commands");
  return open_ = next.commands;
}

void Batches::shrink_batches() {
  if (commands_since_idle_ == 0) return;
  // A host that steps the device will soon wait again, and a submission costs more than it saves.
  batch_limit_ = commands_since_idle_ <= longest_round_trip ? commands_since_idle_ : 1;
  commands_since_idle_ = 0;
}

void Batches::end_command(bool is_long) {
  ++commands_since_idle_;
  if (++batch_size_ < batch_limit_ && !is_long) return;
  batch_limit_ = std::min(2 * batch_limit_, largest_batch);
  submit();
}

void Batches::submit() {
  VkCommandBuffer batch = std::exchange(open_, nullptr);
  if (batch == nullptr) return;
  forget_pipeline();
  batch_size_ = 0;
  require(api_.vkEndCommandBuffer(batch), "record commands");
  const std::uint64_t number = submitted_ + 1;
  const VkTimelineSemaphoreSubmitInfo signal{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &number};
  VkSemaphore finished = finished_.get();
  const VkSubmitInfo work{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &batch,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &finished};
  require(api_.vkQueueSubmit(queue_, 1, &work, nullptr), "submit work");
  submitted_ = number;
}

void Batches::start(std::uint64_t batch) {
  if (batch > submitted_) submit();
  require(VK_SUCCESS, "finish its work");
}

TimelinePoint Batches::flush() {
  start(newest());
  return {finished_.get(), submitted_};
}

void Batches::start_after(TimelinePoint point) {
  start(newest());
  const std::uint64_t number = submitted_ + 1;
  const VkTimelineSemaphoreSubmitInfo values{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .waitSemaphoreValueCount = 1,
      .pWaitSemaphoreValues = &point.value,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &number};
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkSemaphore finished = finished_.get();
  // A wait holds back all that is submitted to the queue after it. It counts as a batch, so that a
  // sync waits for it too.
  const VkSubmitInfo nothing{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .pNext = &values,
                             .waitSemaphoreCount = 1,
                             .pWaitSemaphores = &point.semaphore,
                             .pWaitDstStageMask = &stages,
                             .signalSemaphoreCount = 1,
                             .pSignalSemaphores = &finished};
  require(api_.vkQueueSubmit(queue_, 1, &nothing, nullptr), "wait for the application");
  submitted_ = number;
}

void Batches::wait(std::uint64_t batch) const {
  api_.require_open();
  if (polls_) {
    hal::poll_briefly([&] {
      std::uint64_t finished = 0;
      return api_.vkGetSemaphoreCounterValue(api_.device, finished_.get(), &finished) !=
                 VK_SUCCESS ||
             finished >= batch;
    });
  }
  check(wait_for(batch), "finish its work");
}

VkResult Batches::wait_for(std::uint64_t batch) const {
  VkSemaphore finished = finished_.get();
  const VkSemaphoreWaitInfo wait{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &finished,
                                 .pValues = &batch};
  return api_.vkWaitSemaphores(api_.device, &wait, UINT64_MAX);
}

std::uint64_t Batches::follow() {
  api_.require_open();
  std::uint64_t finished = 0;
  require(api_.vkGetSemaphoreCounterValue(api_.device, finished_.get(), &finished),
          "follow its work");
  destroy_retired(finished);
  return finished;
}

VkDeviceAddress Batches::stage(std::span<const std::byte> arguments) {
  api_.require_open();
  if (staged_bytes_ + arguments.size() > stage_bytes) {
    start(newest());
    wait(std::min(stages_[1].last_batch, submitted_));
    std::swap(stages_[0], stages_[1]);
    staged_bytes_ = 0;
  }
  Stage& stage = stages_[0];
  const std::size_t offset =
      std::exchange(staged_bytes_, llvm::alignTo(staged_bytes_ + arguments.size(), 64));
  std::memcpy(stage.buffer.mapped + offset, arguments.data(), arguments.size());
  stage.last_batch = submitted_ + 1;
  return stage.buffer.address + offset;
}

// Destructors call it, so a failure is left for the next call to find.
void Batches::retire(std::shared_ptr<void> resource) {
  if (!api_.is_open()) return;
  retired_.emplace_back(newest(), std::move(resource));
  std::uint64_t finished = 0;
  if (api_.vkGetSemaphoreCounterValue(api_.device, finished_.get(), &finished) == VK_SUCCESS)
    destroy_retired(finished);
}

void Batches::destroy_retired(std::uint64_t finished) {
  if (retired_.empty() || retired_.front().first > finished) return;
  // It returns at once. Mesa reads the counter outside its lock, so that only a wait orders this
  // thread after the driver's own.
  if (wait_for(finished) != VK_SUCCESS) return;
  while (!retired_.empty() && retired_.front().first <= finished) retired_.pop_front();
}

}  // namespace cubist::vulkan
