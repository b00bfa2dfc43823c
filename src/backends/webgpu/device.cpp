// The webgpu device. Each allocation is one buffer of wgpu's, padded to whole elements.

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <string>

#include <llvm/Support/MathExtras.h>

#include "backends/webgpu/backend.hpp"
#include "backends/webgpu/bind_groups.hpp"
#include "backends/webgpu/queue.hpp"
#include "backends/webgpu/target.hpp"
#include "backends/webgpu/wgsl/codegen.hpp"
#include "cubist/error.hpp"
#include "hal/gpu_drivers.hpp"
#include "hal/grid_parts.hpp"

namespace cubist::webgpu {
namespace {

using wgsl::binding_granule;
constexpr std::size_t word_bytes = 4;

/// What the device's calls take turns with.
struct Work {
  explicit Work(const Connection& connection)
      : queue(connection), groups(connection, queue.arguments()) {}

  std::mutex mutex;
  Queue queue;
  BindGroups groups;
};

/// wgpu keeps the buffer for as long as queued work uses it.
class DeviceMemory : public hal::Memory {
 public:
  DeviceMemory(const Connection& connection, Work& work, std::size_t bytes)
      : work_(work),
        bytes_(bytes),
        buffer_(connection.make_buffer(whole_bytes(), WGPUBufferUsage_Storage |
                                                          WGPUBufferUsage_CopySrc |
                                                          WGPUBufferUsage_CopyDst)) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() override {
    const std::scoped_lock lock(work_.mutex);
    work_.groups.forget(buffer());
  }

  static const DeviceMemory& of(const hal::Memory& memory) {
    return static_cast<const DeviceMemory&>(memory);
  }
  [[nodiscard]] WGPUBuffer buffer() const { return buffer_.get(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t whole_bytes() const { return llvm::alignTo(bytes_, binding_granule); }

 private:
  Work& work_;
  std::size_t bytes_;
  BufferHandle buffer_;
};

std::uint64_t along(Extent extent, unsigned axis) {
  return std::array{extent.x, extent.y, extent.z}[axis];
}

class WebGpuDevice : public hal::Device {
 public:
  explicit WebGpuDevice(int ordinal)
      : adapter_(adapters()[ordinal]),
        connection_(adapter_),
        work_(connection_),
        profile_(describe_adapter(adapter_, connection_, work_.queue)),
        properties_{
            .name = "webgpu:" + std::to_string(ordinal),
            .description = adapter_.name,
            .is_gpu = adapter_.is_gpu(),
            .multiprocessors = 1,
            .memory_bytes = llvm::alignDown(connection_.limits().maxBufferSize, binding_granule),
            .target = profile_.target,
            .max_buffer_bytes = llvm::alignDown(connection_.limits().maxStorageBufferBindingSize,
                                                binding_granule)} {
    for (BufferHandle& empty : empties_) {
      empty = connection_.make_buffer(binding_granule, WGPUBufferUsage_Storage);
    }
  }

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] bool binds_whole_allocations() const override { return true; }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    try {
      return std::make_unique<DeviceMemory>(connection_, work_, bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
    }
    sync();  // which frees the buffers that only queued work still held
    return std::make_unique<DeviceMemory>(connection_, work_, bytes);
  }

  void fill_with_zeros(hal::Memory& memory, std::size_t bytes) override {
    const std::scoped_lock lock(work_.mutex);
    work_.queue.clear(DeviceMemory::of(memory).buffer(), llvm::alignTo(bytes, word_bytes));
  }

  void write(hal::Memory& memory, std::size_t offset, std::span<const std::byte> bytes) override {
    const DeviceMemory& target = DeviceMemory::of(memory);
    const std::size_t head = std::min(llvm::alignTo(offset, word_bytes) - offset, bytes.size());
    const std::size_t body = llvm::alignDown(bytes.size() - head, word_bytes);
    const std::scoped_lock lock(work_.mutex);
    write_in_word(target, offset, bytes.first(head));
    write_in_word(target, offset + head + body, bytes.subspan(head + body));
    work_.queue.write(target.buffer(), offset + head, bytes.subspan(head, body));
  }

  void read(hal::Memory& memory, std::size_t offset, std::span<std::byte> bytes) override {
    const std::scoped_lock lock(work_.mutex);
    work_.queue.read(DeviceMemory::of(memory).buffer(), offset, bytes);
  }

  std::unique_ptr<hal::Kernel> compile(const trace::Record& record, const Dump& dump) override {
    auto pipeline = std::make_unique<Pipeline>(connection_, record.signature,
                                               wgsl::generate(record, profile_, dump));
    for (const wgsl::Binding& binding : pipeline->code.bindings) {
      BufferHandle& table = pipeline->tables.emplace_back();
      if (binding.contents.empty()) continue;
      table = connection_.make_buffer(binding.contents.size(),
                                      WGPUBufferUsage_Storage | WGPUBufferUsage_CopyDst);
      const std::scoped_lock lock(work_.mutex);
      work_.queue.write(table.get(), 0, std::as_bytes(std::span(binding.contents)));
    }
    return pipeline;
  }

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override {
    const auto& pipeline = static_cast<const Pipeline&>(kernel);
    const std::scoped_lock lock(work_.mutex);
    ranges_.clear();
    offsets_.assign(dispatch.buffers.size(), 0);
    for (const wgsl::Binding& binding : pipeline.code.bindings) {
      WGPUBuffer table = pipeline.tables[ranges_.size()].get();
      ranges_.push_back(table != nullptr ? Range{table, 0, binding.contents.size()}
                                         : range_of(binding, pipeline, dispatch));
      for (const unsigned buffer : binding.buffers) {
        offsets_[buffer] = dispatch.buffers[buffer].offset_bytes - ranges_.back().offset;
      }
    }
    WGPUBindGroup group = work_.groups.find(pipeline, ranges_);
    split_grid(pipeline.code, dispatch.cubes, [&](Extent first, Extent count) {
      const std::span arguments = work_.queue.dispatch(pipeline, group, count);
      for (const wgsl::Field& field : pipeline.code.fields) {
        const std::uint64_t value = value_of(field, dispatch, first);
        std::memcpy(&arguments[field.offset], &value, field.bytes);
      }
    });
    work_.queue.submit_if_worthwhile();
  }

  void sync() override {
    const std::scoped_lock lock(work_.mutex);
    work_.queue.wait();
  }

 private:
  /// WebGPU writes only whole words, so the rest of this one is read first, unless it is padding.
  void write_in_word(const DeviceMemory& memory, std::size_t offset,
                     std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    const std::size_t start = llvm::alignDown(offset, word_bytes);
    std::array<std::byte, word_bytes> word{};
    if (start < offset || offset + bytes.size() < memory.bytes()) {
      work_.queue.read(memory.buffer(), start, word);
    }
    std::ranges::copy(bytes, &word[offset - start]);
    work_.queue.write(memory.buffer(), start, word);
  }

  /// The whole allocation if it can be bound, so that its sub-buffers share their bind groups.
  [[nodiscard]] Range range_of(const wgsl::Binding& binding, const Pipeline& pipeline,
                               const hal::Dispatch& dispatch) const {
    const hal::Memory* any = dispatch.buffers[binding.buffers.front()].memory;
    if (any == nullptr) return {empties_[binding.writable ? 1 : 0].get(), 0, binding_granule};
    const DeviceMemory& memory = DeviceMemory::of(*any);
    const std::uint64_t limit = properties_.max_buffer_bytes;
    if (memory.whole_bytes() <= limit) return {memory.buffer(), 0, memory.whole_bytes()};

    std::uint64_t start = memory.bytes() - 1;
    std::uint64_t end = 0;
    for (const unsigned number : binding.buffers) {
      const hal::Binding& buffer = dispatch.buffers[number];
      start = std::min(start, buffer.offset_bytes);
      end = std::max(end, buffer.offset_bytes + (buffer.length * pipeline.element_bytes[number]));
    }
    start = llvm::alignDown(start, connection_.limits().minStorageBufferOffsetAlignment);
    const std::uint64_t bytes = llvm::alignTo(std::max(end - start, 1UL), binding_granule);
    if (bytes <= limit) return {memory.buffer(), start, bytes};
    throw Error(ErrorKind::limit_exceeded,
                "buffer argument " + std::to_string(binding.buffers.front() + 1) + " of " +
                    pipeline.log.kernel + " spans " + std::to_string(bytes) + " bytes, and " +
                    properties_.name + " binds at most " + std::to_string(limit));
  }

  /// A long flat grid goes in rows: each further dispatch would wait for the one before it.
  template <class Launch>
  void split_grid(const wgsl::Code& code, Extent cubes, const Launch& launch) const {
    const std::uint64_t limit = connection_.limits().maxComputeWorkgroupsPerDimension;
    if (!code.has_rows || cubes.x <= limit) {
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

  [[nodiscard]] std::uint64_t value_of(const wgsl::Field& field, const hal::Dispatch& dispatch,
                                       Extent first) const {
    using enum wgsl::Field::Kind;
    switch (field.kind) {
      case zero: return 0;
      case cube_count: return along(dispatch.cubes, field.number);
      case first_cube: return along(first, field.number);
      case length: return dispatch.buffers[field.number].length;
      case offset: return offsets_[field.number];
      case scalar: return dispatch.scalars[field.number];
    }
    return 0;
  }

  const Adapter& adapter_;
  Connection connection_;
  Work work_;
  wgsl::Profile profile_;
  DeviceProperties properties_;
  std::array<BufferHandle, 2> empties_;  ///< For empty buffers that are read, and written.
  // Of the launch in progress. They are members so that it allocates nothing.
  std::vector<Range> ranges_;
  std::vector<std::uint64_t> offsets_;
};

std::vector<std::string> enumerate() {
  std::vector<std::string> names;
  for (const Adapter& adapter : adapters()) names.push_back(adapter.name);
  return names;
}

}  // namespace

const hal::Backend backend{
    .name = "webgpu",
    .enumerate = enumerate,
    .open = [](int ordinal, const DeviceOptions& /*options*/) -> std::unique_ptr<hal::Device> {
      return std::make_unique<WebGpuDevice>(ordinal);
    },
    .numbers_its_devices = true,
    .may_be_default =
        [](int ordinal) { return hal::may_have_a_gpu() && adapters()[ordinal].is_gpu(); }};

}  // namespace cubist::webgpu
