#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "backends/check/backend.hpp"
#include "backends/check/interpreter.hpp"
#include "backends/check/storage.hpp"
#include "passes/pipeline.hpp"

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
                     .max_argument_words = 500,
                     .supports = {.named_barriers = true,
                                  .transaction_barriers = true,
                                  .box_copies = true,
                                  .warpgroup_products = is_like_hopper,
                                  .clusters = true}}};
}

struct Kernel : hal::Kernel {
  explicit Kernel(Program translated) : program(std::move(translated)) {}
  Program program;
};

/// Does all its work before it returns.
class Device : public hal::Device {
 public:
  explicit Device(const DeviceOptions& options)
      : properties_(properties_for(options)), findings_(options.log.value_or(LogLevel::warning)) {}

  [[nodiscard]] const DeviceProperties& properties() const override { return properties_; }
  [[nodiscard]] bool audits_recordings() const override { return true; }

  std::unique_ptr<hal::Memory> allocate(std::size_t bytes) override {
    return std::make_unique<Storage>(bytes);
  }

  void fill_with_zeros(hal::Memory& memory, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    auto& storage = static_cast<Storage&>(memory);
    std::fill_n(storage.data(), bytes, std::byte{0});
    storage.mark_written(0, bytes);
  }

  void write(hal::Memory& memory, std::size_t offset, std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    auto& storage = static_cast<Storage&>(memory);
    std::ranges::copy(bytes, storage.data() + offset);
    storage.mark_written(offset, bytes.size());
  }

  void read(hal::Memory& memory, std::size_t offset, std::span<std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    findings_.throw_faults();
    std::copy_n(static_cast<Storage&>(memory).data() + offset, bytes.size(), bytes.data());
  }

  std::unique_ptr<hal::Kernel> compile(const trace::Record& record, const Dump& dump) override {
    // Even an unchecked launch gets its guards, so that a bad access is reported and not made.
    trace::Record guarded = record;
    guarded.signature.checks = trace::BoundsChecks::silent;
    const passes::Compilation imported =
        passes::import_and_verify(guarded, properties_.target, dump);
    return std::make_unique<Kernel>(translate(imported.kernel(), record.signature));
  }

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override {
    const std::scoped_lock lock(mutex_);
    interpret(static_cast<const Kernel&>(kernel).program, dispatch, findings_);
  }

  void sync() override {
    const std::scoped_lock lock(mutex_);
    findings_.throw_faults();
  }

 private:
  DeviceProperties properties_;
  std::mutex mutex_;
  Findings findings_;
};

std::vector<std::string> enumerate() { return {description}; }

std::unique_ptr<hal::Device> open(int /*ordinal*/, const DeviceOptions& options) {
  return std::make_unique<Device>(options);
}

}  // namespace

const hal::Backend backend{.name = "check",
                           .enumerate = enumerate,
                           .open = open,
                           .numbers_its_devices = false,
                           .may_be_default = nullptr};

}  // namespace cubist::check
