#include "devices/webgpu/bind_groups.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cubist::webgpu {
namespace {

/// `forget` looks at each.
constexpr unsigned most_groups = 2048;

}  // namespace

BindGroup make_bind_group(const Connection& connection, const Pipeline& pipeline,
                          WGPUBuffer arguments, std::span<const Range> ranges) {
  llvm::SmallVector<WGPUBindGroupEntry, 8> entries;
  const auto add = [&](const Range& range) {
    WGPUBindGroupEntry entry{};
    entry.binding = entries.size();
    entry.buffer = range.buffer;
    entry.offset = range.offset;
    entry.size = range.bytes;
    entries.push_back(entry);
  };
  add({arguments, 0, pipeline.binary.arguments.bytes});
  llvm::for_each(ranges, add);
  WGPUBindGroupDescriptor descriptor{};
  descriptor.layout = pipeline.layout.get();
  descriptor.entryCount = entries.size();
  descriptor.entries = entries.data();
  BindGroup group(driver().DeviceCreateBindGroup(connection.device(), &descriptor));
  connection.check("bind a kernel's buffers");
  return group;
}

WGPUBindGroup BindGroups::find(const Pipeline& pipeline, std::span<const Range> ranges) {
  key_.assign(reinterpret_cast<const char*>(&pipeline.serial), sizeof pipeline.serial);
  key_.append(reinterpret_cast<const char*>(ranges.data()), ranges.size_bytes());
  if (const auto known = entries_.find(key_); known != entries_.end()) {
    return known->second.group.get();
  }
  if (entries_.size() == most_groups) entries_.clear();
  Entry entry{make_bind_group(connection_, pipeline, arguments_, ranges), {}};
  for (const Range& range : ranges) entry.buffers.push_back(range.buffer);
  return entries_.try_emplace(key_, std::move(entry)).first->second.group.get();
}

void BindGroups::forget(WGPUBuffer buffer) {
  for (auto& entry : llvm::make_early_inc_range(entries_)) {
    if (llvm::is_contained(entry.second.buffers, buffer)) entries_.erase(entry.first());
  }
}

}  // namespace cubist::webgpu
