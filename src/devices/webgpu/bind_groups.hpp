#pragma once

#include <span>

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>

#include "devices/webgpu/kernel.hpp"

namespace cubist::webgpu {

/// The bytes of a buffer that a binding sees.
struct Range {
  WGPUBuffer buffer;
  std::uint64_t offset;
  std::uint64_t bytes;
};

BindGroup make_bind_group(const Connection& connection, const Pipeline& pipeline,
                          WGPUBuffer arguments, std::span<const Range> ranges);

/// Keeps bind groups, which cost several times a dispatch to make. It is not thread-safe.
class BindGroups {
 public:
  BindGroups(const Connection& connection, WGPUBuffer arguments)
      : connection_(connection), arguments_(arguments) {}

  /// It lasts until the next call.
  WGPUBindGroup find(const Pipeline& pipeline, std::span<const Range> ranges);
  /// Drops the groups that would keep a buffer alive.
  void forget(WGPUBuffer buffer);

 private:
  struct Entry {
    BindGroup group;
    llvm::SmallVector<WGPUBuffer, 4> buffers;
  };

  const Connection& connection_;
  WGPUBuffer arguments_;
  llvm::StringMap<Entry> entries_;  ///< By the bytes of the pipeline's serial and of the ranges.
  std::string key_;
};

}  // namespace cubist::webgpu
