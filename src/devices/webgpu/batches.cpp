#include "devices/webgpu/batches.hpp"

#include <algorithm>
#include <cstring>

#include <llvm/Support/MathExtras.h>

#include "cubist/error.hpp"
#include "hal/polling.hpp"

namespace cubist::webgpu {
namespace {

constexpr std::size_t argument_buffer_bytes = 32 << 10;
/// Several times what a large GPU holds at once.
constexpr std::uint64_t worthwhile_units = 1U << 20U;
/// wgpu permanently keeps as many command buffers as were ever in flight, at some for each pass.
constexpr unsigned most_passes = 4;
constexpr std::uint64_t most_in_flight = 16;
/// Longer transfers go in parts, which bounds the host's memory that they take.
constexpr std::uint64_t part_bytes = 32 << 20;

}  // namespace

Batches::Batches(const Connection& connection)
    : api_(driver()),
      connection_(connection),
      queue_(api_.DeviceGetQueue(connection.device())),
      arguments_(connection.make_buffer(argument_buffer_bytes,
                                        WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst)) {
  gathered_arguments_.reserve(argument_buffer_bytes);
}

WGPUCommandEncoder Batches::encoder() {
  if (!encoder_) encoder_.reset(api_.DeviceCreateCommandEncoder(connection_.device(), nullptr));
  return encoder_.get();
}

void Batches::end_pass() {
  if (pass_) api_.ComputePassEncoderEnd(pass_.get());
  pass_.reset();
  pipeline_ = nullptr;
}

std::span<std::byte> Batches::dispatch(const Pipeline& pipeline, WGPUBindGroup group,
                                       Extent cubes) {
  const std::size_t bytes = llvm::alignTo(pipeline.binary.arguments.bytes,
                                          connection_.limits().minUniformBufferOffsetAlignment);
  if (gathered_arguments_.size() + bytes > argument_buffer_bytes ||
      (!pass_ && gathered_passes_ == most_passes)) {
    submit();
  }
  if (!pass_) {
    pass_.reset(api_.CommandEncoderBeginComputePass(encoder(), nullptr));
    ++gathered_passes_;
  }
  if (pipeline_ != &pipeline)
    api_.ComputePassEncoderSetPipeline(pass_.get(), pipeline.handle.get());
  pipeline_ = &pipeline;
  const auto offset = static_cast<std::uint32_t>(gathered_arguments_.size());
  api_.ComputePassEncoderSetBindGroup(pass_.get(), 0, group, 1, &offset);
  api_.ComputePassEncoderDispatchWorkgroups(pass_.get(), cubes.x, cubes.y, cubes.z);
  gathered_units_ += cubes.volume() * pipeline.binary.shape.units;
  gathered_arguments_.resize(offset + bytes);
  return std::span(gathered_arguments_).subspan(offset);
}

void Batches::submit_if_worthwhile() {
  if (gathered_units_ < worthwhile_units) return;
  gathered_units_ = 0;
  // A GPU pauses between submissions, so work that would only wait there goes on gathering.
  if (is_idle(false)) submit();
}

void Batches::submit() {
  // The queue's writes come before the commands submitted next, and after all earlier ones.
  if (!gathered_arguments_.empty()) {
    api_.QueueWriteBuffer(queue_.get(), arguments(), 0, gathered_arguments_.data(),
                          gathered_arguments_.size());
  }
  gathered_arguments_.clear();
  gathered_units_ = 0;
  gathered_passes_ = 0;
  end_pass();
  const Owned<WGPUCommandBuffer, &Driver::CommandBufferRelease> commands(
      api_.CommandEncoderFinish(encoder(), nullptr));
  encoder_.reset();
  has_written_ = false;
  WGPUCommandBuffer handle = commands.get();
  WGPUQueueWorkDoneCallbackInfo count{};
  count.userdata1 = &finished_;
  count.callback = [](auto, void* finished, auto) { ++*static_cast<std::uint64_t*>(finished); };
  connection_.call_guarded("run its queued work", [&] {
    api_.QueueSubmit(queue_.get(), 1, &handle);
    api_.QueueOnSubmittedWorkDone(queue_.get(), count);
  });
  if (++submitted_ - finished_ > most_in_flight) is_idle(true);
}

bool Batches::is_idle(bool waits) {
  WGPUBool is_empty = 0;
  connection_.call_guarded("finish its work", [&] {
    is_empty = api_.DevicePoll(connection_.device(), waits ? 1 : 0, nullptr);
  });
  return (is_empty & 1U) != 0;  // wgpu returns one byte, and its header says four
}

void Batches::wait() {
  if (has_gathered()) submit();
  if (connection_.adapter().is_gpu()) hal::poll_briefly([&] { return is_idle(false); });
  is_idle(true);
  written_bytes_ = 0;
}

bool Batches::has_run(std::uint64_t batch) {
  if (batch > submitted_ && has_gathered()) submit();
  return finished_ >= batch || is_idle(false) || finished_ >= batch;
}

double Batches::seconds_per_tick() const {
  return api_.QueueGetTimestampPeriod(queue_.get()) * 1e-9;
}

WGPUCommandEncoder Batches::encoder_outside_pass() {
  end_pass();
  return encoder();
}

void Batches::write(WGPUBuffer buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
  if (encoder_) submit();
  for (std::uint64_t done = 0; done < bytes.size(); done += part_bytes) {
    if (written_bytes_ >= 2 * part_bytes) wait();
    const std::uint64_t count = std::min(bytes.size() - done, part_bytes);
    api_.QueueWriteBuffer(queue_.get(), buffer, offset + done, &bytes[done], count);
    connection_.check("write a buffer");
    written_bytes_ += count;
    has_written_ = true;
  }
}

void Batches::read(WGPUBuffer buffer, std::uint64_t offset, std::span<std::byte> bytes) {
  for (std::uint64_t done = 0; done < bytes.size(); done += part_bytes) {
    read_part(buffer, offset + done,
              bytes.subspan(done, std::min(bytes.size() - done, part_bytes)));
  }
}

void Batches::read_part(WGPUBuffer buffer, std::uint64_t offset, std::span<std::byte> bytes) {
  const std::uint64_t skipped = offset % word_bytes;
  const std::uint64_t count = llvm::alignTo(skipped + bytes.size(), word_bytes);
  if (count > staging_bytes_) {
    staging_ = connection_.make_buffer(llvm::PowerOf2Ceil(count),
                                       WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
    staging_bytes_ = llvm::PowerOf2Ceil(count);
  }
  api_.CommandEncoderCopyBufferToBuffer(encoder_outside_pass(), buffer, offset - skipped,
                                        staging_.get(), 0, count);
  submit();

  is_mapped_ = false;
  WGPUBufferMapCallbackInfo answer{};
  answer.userdata1 = &is_mapped_;
  answer.callback = [](WGPUMapAsyncStatus status, auto, void* is_mapped, auto) {
    *static_cast<bool*>(is_mapped) = status == WGPUMapAsyncStatus_Success;
  };
  api_.BufferMapAsync(staging_.get(), WGPUMapMode_Read, 0, count, answer);
  wait();
  if (!is_mapped_) throw Error(ErrorKind::driver, "webgpu cannot map a buffer to read it");
  const auto* mapped =
      static_cast<const std::byte*>(api_.BufferGetConstMappedRange(staging_.get(), 0, count));
  std::memcpy(bytes.data(), mapped + skipped, bytes.size());
  api_.BufferUnmap(staging_.get());
}

}  // namespace cubist::webgpu
