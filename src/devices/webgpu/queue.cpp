#include "devices/webgpu/queue.hpp"

#include <algorithm>
#include <string>

#include <llvm/Support/MathExtras.h>

#include "cubist/error.hpp"
#include "hal/arguments.hpp"

namespace cubist::webgpu {
namespace {

using wgsl::binding_granule;

const DeviceMemory& memory_of(const hal::Memory* memory) {
  return *static_cast<const DeviceMemory*>(memory);
}
WGPUBuffer buffer_of(hal::Place place) { return memory_of(place.memory).buffer.get(); }

/// A long flat grid goes in rows: each further dispatch would wait for the one before it.
template <class Launch>
void split_grid(const abi::Shape& shape, Extent cubes, std::uint64_t limit, const Launch& launch) {
  if (!shape.has_rows || cubes.x <= limit) {
    hal::for_each_part(cubes, {limit, limit, limit}, launch);
    return;
  }
  constexpr std::uint64_t row = wgsl::cubes_in_a_row;
  hal::for_each_part({row, cubes.x / row}, {row, limit},
                     [&](Extent first, Extent count) { launch(Extent(first.y * row), count); });
  if (const std::uint64_t rest = cubes.x % row; rest != 0) {
    launch(Extent(cubes.x - rest), Extent(rest));
  }
}

}  // namespace

DeviceMemory::DeviceMemory(const Connection& connection, Queue& owner, std::size_t bytes)
    : queue(owner),
      used_bytes(bytes),
      whole_bytes(llvm::alignTo(bytes, binding_granule)),
      buffer(connection.make_buffer(whole_bytes, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc |
                                                     WGPUBufferUsage_CopyDst)) {}

DeviceMemory::~DeviceMemory() { queue.forget(buffer.get()); }

Queue::Queue(const Connection& connection, Batches& batches, const DeviceProperties& properties)
    : connection_(connection),
      properties_(properties),
      batches_(batches),
      groups_(connection, batches.arguments()) {
  for (BufferHandle& empty : empties_) {
    empty = connection_.make_buffer(binding_granule, WGPUBufferUsage_Storage);
  }
}

std::unique_lock<std::mutex> Queue::enter() {
  std::unique_lock lock(mutex_);
  if (connection_.is_lost()) connection_.check("take more work");
  return lock;
}

void Queue::forget(WGPUBuffer buffer) {
  const std::scoped_lock lock(mutex_);
  groups_.forget(buffer);
}

void Queue::upload_tables(Pipeline& pipeline) {
  for (const abi::Binding& binding : pipeline.binary.bindings) {
    BufferHandle& table = pipeline.tables.emplace_back();
    if (binding.contents.empty()) continue;
    table = connection_.make_buffer(binding.contents.size(),
                                    WGPUBufferUsage_Storage | WGPUBufferUsage_CopyDst);
    const auto lock = enter();
    batches_.write(table.get(), 0, std::as_bytes(std::span(binding.contents)));
  }
}

const Pipeline& Queue::pipeline_for(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const auto& pipeline = static_cast<const Pipeline&>(kernel);
  const auto bound_to = [&](const abi::Binding& binding) -> const hal::Memory* {
    return binding.buffers.empty() ? nullptr : dispatch.buffers[binding.buffers.front()].memory;
  };
  const auto is_also_written = [&](const abi::Binding& read) {
    return !read.writable && bound_to(read) != nullptr &&
           std::ranges::any_of(pipeline.binary.bindings, [&](const abi::Binding& other) {
             return other.writable && bound_to(other) == bound_to(read);
           });
  };
  if (std::ranges::none_of(pipeline.binary.bindings, is_also_written)) return pipeline;
  std::call_once(pipeline.all_writable_made, [&] {
    hal::require_drivers_compiler("compile " + kernel.name + " for parts of one buffer");
    pipeline.all_writable = with_all_writable(connection_, pipeline);
    upload_tables(*pipeline.all_writable);
  });
  return *pipeline.all_writable;
}

void Queue::launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  const Pipeline& pipeline = pipeline_for(kernel, dispatch);
  if (!connection_.adapter().is_gpu()) pipeline.first_run.admit(kernel.name);
  const auto lock = enter();
  ranges_.clear();
  offsets_.assign(dispatch.buffers.size(), 0);
  for (const abi::Binding& binding : pipeline.binary.bindings) {
    WGPUBuffer table = pipeline.tables[ranges_.size()].get();
    ranges_.push_back(table != nullptr ? Range{table, 0, binding.contents.size()}
                                       : range_of(binding, pipeline, dispatch));
    for (const unsigned buffer : binding.buffers) {
      offsets_[buffer] = dispatch.buffers[buffer].offset_bytes - ranges_.back().offset;
    }
  }
  WGPUBindGroup group = groups_.find(pipeline, ranges_);
  const std::uint64_t limit = connection_.limits().maxComputeWorkgroupsPerDimension;
  split_grid(pipeline.binary.shape, dispatch.cubes, limit, [&](Extent first, Extent count) {
    const std::span arguments = batches_.dispatch(pipeline, group, count);
    hal::write_fields(pipeline.binary.arguments.fields, dispatch, first, arguments.data(),
                      [&](const abi::Field& offset) { return offsets_[offset.number]; });
  });
  batches_.submit_if_worthwhile();
}

void Queue::copy(const hal::Copy& copy) {
  const auto lock = enter();
  driver().CommandEncoderCopyBufferToBuffer(batches_.encoder_outside_pass(), buffer_of(copy.from),
                                            copy.from.offset, buffer_of(copy.to), copy.to.offset,
                                            copy.bytes);
}

void Queue::clear(const hal::Clear& clear) {
  const auto lock = enter();
  driver().CommandEncoderClearBuffer(batches_.encoder_outside_pass(), buffer_of(clear.place),
                                     clear.place.offset, clear.bytes);
}

void Queue::write(hal::Place to, std::span<const std::byte> bytes) {
  const DeviceMemory& target = memory_of(to.memory);
  const std::size_t offset = to.offset;
  const std::size_t head = std::min(llvm::alignTo(offset, word_bytes) - offset, bytes.size());
  const std::size_t body = llvm::alignDown(bytes.size() - head, word_bytes);
  const auto lock = enter();
  write_in_word(target, offset, bytes.first(head));
  write_in_word(target, offset + head + body, bytes.subspan(head + body));
  batches_.write(target.buffer.get(), offset + head, bytes.subspan(head, body));
}

void Queue::read(hal::Place from, std::span<std::byte> bytes) {
  const auto lock = enter();
  batches_.read(buffer_of(from), from.offset, bytes);
}

void Queue::sync() {
  const auto lock = enter();
  batches_.wait();
}

/// WebGPU writes only whole words, so the rest of this one is read first, unless it is padding.
void Queue::write_in_word(const DeviceMemory& memory, std::size_t offset,
                          std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const std::size_t start = llvm::alignDown(offset, word_bytes);
  std::array<std::byte, word_bytes> word{};
  if (start < offset || offset + bytes.size() < memory.used_bytes) {
    batches_.read(memory.buffer.get(), start, word);
  }
  std::ranges::copy(bytes, &word[offset - start]);
  batches_.write(memory.buffer.get(), start, word);
}

/// The whole allocation if it can be bound, so that its sub-buffers share their bind groups.
Range Queue::range_of(const abi::Binding& binding, const Pipeline& pipeline,
                      const hal::Dispatch& dispatch) const {
  const hal::Memory* any = dispatch.buffers[binding.buffers.front()].memory;
  if (any == nullptr) return {empties_[binding.writable ? 1 : 0].get(), 0, binding_granule};
  const DeviceMemory& memory = memory_of(any);
  const std::uint64_t limit = properties_.max_buffer_bytes;
  if (memory.whole_bytes <= limit) return {memory.buffer.get(), 0, memory.whole_bytes};

  std::uint64_t start = memory.used_bytes - 1;
  std::uint64_t end = 0;
  for (const unsigned number : binding.buffers) {
    const hal::Binding& buffer = dispatch.buffers[number];
    start = std::min(start, buffer.offset_bytes);
    end = std::max(end, buffer.offset_bytes + buffer.bytes);
  }
  start = llvm::alignDown(start, connection_.limits().minStorageBufferOffsetAlignment);
  const std::uint64_t bytes = llvm::alignTo(std::max(end - start, 1UL), binding_granule);
  if (bytes <= limit) return {memory.buffer.get(), start, bytes};
  throw Error(ErrorKind::limit_exceeded,
              "buffer argument " + std::to_string(binding.buffers.front() + 1) + " of " +
                  pipeline.name + " spans " + std::to_string(bytes) + " bytes, and " +
                  properties_.name + " binds at most " + std::to_string(limit));
}

}  // namespace cubist::webgpu
