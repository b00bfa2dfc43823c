#pragma once

#include <bit>
#include <cstdint>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

/// A kernel parameter: the line that called the library, which a failed assertion then names first.
/// It is comptime, so each such line has its own kernel.
struct Caller {
  static Caller at(Location where) {
    return {std::bit_cast<std::uintptr_t>(where.file), where.line};
  }

  /// The condition of a `device_assert`.
  [[nodiscard]] detail::In<Bool> requires_that(const Bool& condition) const {
    return {condition, Location{std::bit_cast<const char*>(*file), *line}};
  }

  Comptime<std::uintptr_t> file;  ///< The name's address, since the recording outlives a copy.
  Comptime<unsigned> line;
};

}  // namespace cubist::kernels
