#pragma once

#include <memory>

#include "hal/device.hpp"
#include "runtime/cache/disk_cache.hpp"

namespace cubist::runtime {

/// One device's kernels in the disk cache. Thread-safe.
class StoredKernels {
 public:
  StoredKernels(hal::Device& backend, DiskCache& disk);

  /// Stands for all but the recording that decides the code: the build, the device and its driver.
  [[nodiscard]] const Digest& compiler() const { return compiler_; }

  struct Obtained {
    std::unique_ptr<hal::Kernel> kernel;
    bool was_loaded;
  };
  /// Loads the kernel, or else compiles and stores it. With a dump it always compiles.
  Obtained obtain(const trace::Record& record, const Dump& dump);

 private:
  Obtained load_or_compile(const trace::Record& record, const Dump& dump);
  std::unique_ptr<hal::Kernel> load(const Digest& key);

  hal::Device& backend_;
  DiskCache& disk_;
  bool has_code_;
  Digest compiler_;
};

}  // namespace cubist::runtime
