#pragma once

// A backend's code generator, used without a device.

#include <string>
#include <vector>

#include "base/dump.hpp"
#include "cubist/compile.hpp"
#include "trace/record/record.hpp"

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

// A target comes from the user, and a generator may end the process on one that it does not expect.
// These check it, and throw `ErrorKind::invalid_argument`.

/// `base` with the limits on units and memory of `given`.
Target with_limits_of(const Target& given, Target base);
void require_same(const Target& given, const Target& expected, const std::string& changeable);
void require_plane_size(const Target& target, int most);

}  // namespace cubist::hal
