#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/fork.hpp"
#include "compiler/compiler.hpp"
#include "compiler/passes/inline_calls.hpp"
#include "compiler/passes/pipeline.hpp"
#include "devices/check/backend.hpp"
#include "devices/check/interpreter.hpp"
#include "devices/check/storage.hpp"

namespace cubist::check {
namespace {

constexpr const char* description = "an interpreter that reports races and bad accesses";

DeviceProperties properties_for(const DeviceOptions& options) {
  const int plane_size = options.plane_size.value_or(32);
  const bool is_like_hopper = plane_size == 32;
  Features features{Feature::async_copy};
  if (is_like_hopper)
    features = {Feature::async_copy, Feature::store_matrices, Feature::register_reallocation};
  return {.name = "check",
          .description = description,
          .multiprocessors = 1,
          .memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
          .cubes_make_progress = true,  // each finishes before the next starts
          // The limits are a Hopper GPU's, so that what runs there can be checked here.
          .target = {.backend = "check",
                     .architecture = "interpreter",
                     .features = features,
                     .plane_size = plane_size,
                     .max_units = Actor::max_units,
                     .max_shared_bytes = std::size_t{227} * 1024,
                     .max_local_bytes = std::size_t{64} * 1024,
                     .max_argument_words = abi::max_argument_words,
                     .supports = {.named_barriers = true,
                                  .transaction_barriers = true,
                                  .box_copies = true,
                                  .warpgroup_products = is_like_hopper,
                                  .clusters = true}}};
}

abi::Binary import_program(const Target& target, const trace::Record& record, const Dump& dump) {
  // Even an unchecked launch gets its guards, so that a bad access is reported and not made.
  trace::Record guarded = record;
  guarded.signature.checks = trace::BoundsChecks::silent;
  guarded.signature.is_audited = true;
  const passes::Compilation imported = passes::import_and_verify(guarded, target, dump);
  passes::inline_everything(imported.kernel());
  return {.name = record.signature.name,
          .program = std::make_shared<Program>(translate(imported.kernel(), record.signature))};
}

struct Kernel : hal::Kernel {
  explicit Kernel(std::shared_ptr<const Program> translated) : program(std::move(translated)) {}
  std::shared_ptr<const Program> program;
};

Storage& storage_of(hal::Place place) { return static_cast<Storage&>(*place.memory); }

class Queue : public hal::ImmediateQueue {
 public:
  explicit Queue(LogLevel log) : log_(log), findings_(log) {}

  void copy(const hal::Copy& copy) override {
    const std::scoped_lock lock(mutex_);
    storage_of(copy.to).copy(storage_of(copy.from), copy.from.offset, copy.to.offset, copy.bytes);
  }
  void clear(const hal::Clear& clear) override {
    const std::scoped_lock lock(mutex_);
    std::fill_n(clear.place.host(), clear.bytes, std::byte{0});
    storage_of(clear.place).mark_written(clear.place.offset, clear.bytes);
  }
  void write(hal::Place to, std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    ImmediateQueue::write(to, bytes);
    storage_of(to).mark_written(to.offset, bytes.size());
  }
  void read(hal::Place from, std::span<std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    findings().throw_faults();
    ImmediateQueue::read(from, bytes);
  }
  void sync() override {
    const std::scoped_lock lock(mutex_);
    findings().throw_faults();
  }

  void mark_all_written(Storage& storage) {
    const std::scoped_lock lock(mutex_);
    storage.mark_written(0, storage.size());
  }

 private:
  void run_cubes(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override {
    const std::scoped_lock lock(mutex_);
    interpret(*static_cast<const Kernel&>(kernel).program, dispatch, findings());
  }

  /// What was found before a fork is the parent's to report.
  Findings& findings() {
    if (std::exchange(found_in_, base::forks()) != base::forks()) findings_ = Findings(log_);
    return findings_;
  }

  base::Watched<std::mutex> mutex_;
  LogLevel log_;
  Findings findings_;
  int found_in_ = base::forks();
};

class Device : public hal::Device {
 public:
  explicit Device(const DeviceOptions& options)
      : hal::Device({.is_immediate = true, .splits_allocations = false}),
        properties_(properties_for(options)),
        queue_(options.log.value_or(LogLevel::warning)) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] std::string identity() const override { return {}; }
  [[nodiscard]] bool audits_recordings() const override { return true; }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    return std::make_unique<Storage>(bytes);
  }
  /// What an earlier buffer wrote must not count as written.
  void reuse(hal::Memory& memory, std::size_t bytes) override {
    static_cast<Storage&>(memory) = Storage(bytes);
  }
  std::unique_ptr<hal::Memory> adopt(void* pointer, std::size_t bytes) override {
    const std::size_t before = reinterpret_cast<std::uintptr_t>(pointer) % hal::full_alignment;
    return std::make_unique<Storage>(static_cast<std::byte*>(pointer) - before, before + bytes);
  }
  void* pointer_to(hal::Place place) override {
    queue_.mark_all_written(storage_of(place));
    return place.host();
  }

  [[nodiscard]] compiler::Compiler compiler() const override {
    return {std::bind_front(import_program, properties_.target)};
  }

  hal::Queue& make_queue() override { return queue_; }

 private:
  std::unique_ptr<hal::Kernel> make_kernel(abi::Binary& binary) override {
    return std::make_unique<Kernel>(std::static_pointer_cast<const Program>(binary.program));
  }

  DeviceProperties properties_;
  Queue queue_;
};

std::vector<std::string> enumerate() { return {description}; }

std::unique_ptr<hal::Device> open(const hal::OpenRequest& request) {
  return std::make_unique<Device>(request.options);
}

}  // namespace

const hal::Backend backend{.name = "check",
                           .enumerate = enumerate,
                           .open = open,
                           .numbers_its_devices = false,
                           .may_be_default = nullptr,
                           .runs_on_host = true};

}  // namespace cubist::check
