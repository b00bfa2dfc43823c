#pragma once

#include <memory>

#include "compiler/compiler.hpp"
#include "hal/device.hpp"
#include "runtime/cache/disk_cache.hpp"

namespace cubist::runtime {

/// One device's kernels in the disk cache. Thread-safe.
class StoredKernels {
 public:
  StoredKernels(hal::Device& backend, DiskCache& disk);

  /// Stands for all but the recording that decides the code: the build, the device, its driver and
  /// its workarounds.
  [[nodiscard]] const Digest& compiler() const { return digest_; }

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
  compiler::Compiler compiler_;
  bool has_code_;
  Digest digest_;
};

}  // namespace cubist::runtime
