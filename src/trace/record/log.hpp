#pragma once

// The buffer through which compiled kernels print, and report failed assertions and indices out
// of range. A pass writes it and the runtime reads it. It needs only 32-bit words and relaxed
// 32-bit atomics.
//
// A kernel that uses it takes the log after its buffers, and after its scalars the U32 number that
// the runtime has given to its first site.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "cubist/type.hpp"
#include "trace/record/record.hpp"

namespace cubist::trace::log {

/// The words at the start, which begin as 0. A number of 64 bits has its low word first.
enum Header : std::uint8_t {
  used_words = 0,   ///< By the entries. It may pass `capacity_words`.
  lost_prints = 1,  ///< 64 bits.
  has_fault = 3,    ///< The unit that sets it writes the rest.
  fault_site = 4,
  fault_values = 5,  ///< Laid out as those of an entry.
  header_words = 64,
};

inline constexpr int max_asserted_lanes = 24;
static_assert(fault_values + (2 * max_asserted_lanes) <= header_words);
/// Keeps the entries that units reserve at one moment from wrapping `used_words`.
inline constexpr int max_printed_lanes = 1024;
/// Entries follow the header: a site, then a word for each lane, or two for one of 64 bits.
/// One that starts within the capacity is written whole.
inline constexpr std::uint32_t capacity_words = 1U << 22U;
inline constexpr std::uint32_t total_words =
    header_words + capacity_words + (2 * max_printed_lanes);

/// What the hidden arguments take of `Target::max_argument_words`.
inline constexpr std::size_t argument_words = 3;

/// A `print`, a `device_assert` or a bounds check.
struct Site {
  std::string where;  ///< `blur.cpp:31`.
  std::string format;
  /// Of the printed values, with `Index` as `U32` or `U64`.
  std::vector<Type> types;
};

/// A kernel's sites, by their numbers. It takes the hidden arguments only if it has any.
struct Sites {
  std::string kernel;
  std::vector<Site> sites;
};

/// A kernel that does not is given only a header.
inline bool prints(const Record& record) {
  return std::ranges::count(record.operations, Op::print, &Operation::op) != 0;
}

/// False if the kernel will have no sites.
inline bool may_be_used_by(const Record& record) {
  const auto may_be_misaligned = [&](const Operation& operation) {
    return operation.op == Op::reinterpret && (operation.immediate & hint::trusted) == 0 &&
           record[record.operands(operation)[0]].op == Op::subslice;
  };
  return record.signature.checks == BoundsChecks::report ||
         std::ranges::any_of(record.operations, may_be_misaligned) || prints(record) ||
         std::ranges::count(record.operations, Op::assertion, &Operation::op) != 0;
}

}  // namespace cubist::trace::log
