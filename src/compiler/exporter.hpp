#pragma once

// A compiler, for a target that no device describes.

#include <string>
#include <vector>

#include "compiler/compiler.hpp"
#include "cubist/compile.hpp"

namespace cubist::compiler {

struct NamedTarget {
  std::string name;
  Target target;
};

struct Exporter {
  CodeFormat format;
  std::vector<NamedTarget> (*targets)();
  /// The target may be a device's own, or one that the user has changed.
  Compiler (*compiler_for)(const Target& target);
};

// A target comes from the user, and a generator may end the process on one that it does not expect.
// These check it, and throw `ErrorKind::invalid_argument`.

/// `base` with the limits on units and memory of `given`.
Target with_limits_of(const Target& given, Target base);
void require_same(const Target& given, const Target& expected, const std::string& changeable);
/// For a chip that is known, whose limit on units can only be lowered.
void require_same_but_for_limits(const Target& given, const Target& chip);
void require_plane_size(const Target& target, int most);

}  // namespace cubist::compiler
