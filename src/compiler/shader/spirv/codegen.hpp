#pragma once

#include <cstdint>
#include <vector>

#include "base/dump.hpp"
#include "compiler/analysis/buffer_access.hpp"
#include "compiler/shader/spirv/arguments.hpp"
#include "devices/vulkan/target.hpp"
#include "trace/record/log.hpp"
#include "trace/record/record.hpp"

namespace cubist::vulkan {

struct Code {
  /// For Vulkan 1.2. The entry point is `main`, and its workgroup is one-dimensional.
  std::vector<std::uint32_t> words;
  Layout layout;
  std::vector<analysis::BufferAccess::Use> buffers;
  std::size_t shared_bytes = 0;
  /// Whether the pipeline must have the target's plane size; and full subgroups.
  bool uses_planes = false;
  bool needs_full_planes = false;
  trace::log::Sites log;
};

Code generate(const trace::Record& record, const Processor& processor, const Dump& dump);

}  // namespace cubist::vulkan
