#include "compiler/exporter.hpp"

#include <algorithm>
#include <bit>

#include "cubist/error.hpp"

namespace cubist::compiler {

Target with_limits_of(const Target& given, Target base) {
  base.max_units = given.max_units;
  base.max_shared_bytes = given.max_shared_bytes;
  base.max_local_bytes = given.max_local_bytes;
  return base;
}

void require_same(const Target& given, const Target& expected, const std::string& changeable) {
  if (given == expected) return;
  throw Error(ErrorKind::invalid_argument, "the target is not that of " + expected.architecture +
                                               ": what may be changed is " + changeable);
}

void require_same_but_for_limits(const Target& given, const Target& chip) {
  Target expected = with_limits_of(given, chip);
  expected.max_units = std::min(expected.max_units, chip.max_units);
  require_same(given, expected, "its limits on memory, and downwards that on units");
}

void require_plane_size(const Target& target, int most) {
  const int size = target.plane_size;
  if (size >= 1 && size <= most && std::has_single_bit(static_cast<unsigned>(size))) return;
  throw Error(ErrorKind::invalid_argument, "the target's plane size is " + std::to_string(size) +
                                               ", but must be a power of two up to " +
                                               std::to_string(most));
}

}  // namespace cubist::compiler
