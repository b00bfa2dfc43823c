#pragma once

// A backend's code generator, used without a device.

#include <string>
#include <vector>

#include "cubist/compile.hpp"
#include "trace/dump.hpp"
#include "trace/record.hpp"

namespace cubist::hal {

struct NamedTarget {
  std::string name;
  Target target;
};

struct Exporter {
  std::vector<NamedTarget> (*targets)();
  /// Adds the code, and what its format decides, to a description of the record's signature.
  /// The target may be a device's own, or one that the user has changed.
  void (*generate)(const trace::Record& record, const Target& target, const Dump& dump,
                   CompiledKernel& kernel);
};

}  // namespace cubist::hal
