#pragma once

// Numbers of every device type as host values, for references that owe nothing to the library.

#include <bit>
#include <limits>
#include <string>
#include <vector>

#include "support/run.hpp"

namespace cubist::test {

/// Holds any value of any device type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);
using Exacts = std::vector<Exact>;
using Int128 = __int128;

/// An element, and that of the buffers in which tests keep it.
struct NumberType {
  constexpr NumberType(Element held) : element{held}, storage{held} {}
  constexpr NumberType(Element computed, Element held) : element{computed}, storage{held} {}

  [[nodiscard]] int bits() const { return static_cast<int>(storage.bytes()) * 8; }
  [[nodiscard]] bool needs_wide_index() const {
    return element.element == Element::index && bits() == 64;
  }
  [[nodiscard]] std::string name() const;
  /// These two are finite.
  [[nodiscard]] Exact lowest() const;
  [[nodiscard]] Exact highest() const;

  Type element;
  Type storage;
};

std::vector<NumberType> integer_types();
std::vector<NumberType> float_types();
std::vector<NumberType> number_types();

/// The low bits of `value`.
Exact wrapped(NumberType type, Int128 value);
/// The nearest value of a float type, ties to even.
Exact rounded(NumberType type, Exact value);
/// Sixteen values at which operations go wrong. Compilers rewrite operations on the first eight.
Exacts edge_values(NumberType type);

AnyBuffer upload(const Device& device, NumberType type, const Exacts& values);
/// A buffer for results, filled with a value that few of them have.
AnyBuffer prefilled(const Device& device, NumberType type, std::size_t count);
Exacts read(const AnyBuffer& buffer);
/// In a kernel: the value as a literal, in each lane.
Numbers literal(Type type, Exact value);

/// These carry floats through `Input` and `Output`.
inline int bits(float value) { return std::bit_cast<int>(value); }
inline I32 bits(const F32& value) { return bit_cast<I32>(value); }
inline F32 real(const I32& pattern) { return bit_cast<F32>(pattern); }

/// Equal with the same sign, or both NaN.
bool identical(Exact a, Exact b);
std::string spell(Exact value);

/// Collects wrong results, and when destroyed fails the test with the first few.
class Mismatches {
 public:
  explicit Mismatches(std::string title) : title_(std::move(title)) {}
  Mismatches(const Mismatches&) = delete;
  Mismatches& operator=(const Mismatches&) = delete;
  ~Mismatches();

  void add(const std::string& what, Exact found, Exact expected);

 private:
  std::string title_;
  std::string shown_;
  int count_ = 0;
};

}  // namespace cubist::test
