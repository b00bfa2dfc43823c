#pragma once

#include <functional>

#include "base/dump.hpp"
#include "compiler/abi/binary.hpp"
#include "compiler/workarounds/workarounds.hpp"
#include "trace/record/record.hpp"

namespace cubist::compiler {

/// A code generator that is bound to the description of one target. It needs no device and no
/// driver, and any thread may use it.
struct Compiler {
  /// Takes a kernel that was recorded for that target.
  std::function<abi::Binary(const trace::Record& record, const Dump& dump)> compile;
  /// Those that it applies, for the disk cache's key.
  Workarounds workarounds{};
};

template <class Description>
Compiler bind(abi::Binary (*compile)(const trace::Record&, const Description&, const Dump&),
              const Description& description) {
  return {[=](const trace::Record& record, const Dump& dump) {
            return compile(record, description, dump);
          },
          description.workarounds};
}

}  // namespace cubist::compiler
