#pragma once

// Random tensors with a copy on the host, for tests against sums in double precision.

#include <functional>
#include <string>
#include <vector>

#include "support/reals.hpp"

namespace cubist::test {

struct TestTensor {
  /// Floats are within `limit` of 0, and integers take their whole range.
  TestTensor(const Device& device, Type type, const Dimensions& shape, double limit = 1);

  [[nodiscard]] TestTensor permuted(const std::vector<int>& order) const;
  [[nodiscard]] TestTensor sliced(int axis, int start, int count, int step = 1) const;

  /// The first values, broadcast to `shape`, in row-major order.
  [[nodiscard]] Reals elements(const Dimensions& shape) const;

  /// Restores the first values, and calls `write`. Each element must then be within its tolerance
  /// and a few roundings of what is expected, and the gaps between them must be as they were.
  void expect_written(const std::function<void()>& write, const Reals& expected,
                      const Reals& tolerances) const;

  AnyBuffer whole;
  Reals values;
  AnyTensor tensor;
};

enum class Coverage { algorithms, configurations };

/// Of a function's algorithms, those that a test runs: all, or the first of those that start with
/// the same word. A software driver compiles so slowly that it takes a step down: the latter for
/// the former, and the simplest one for the latter.
std::vector<std::string> choose(const Device& device, const std::vector<std::string>& names,
                                Coverage coverage);

/// The names that start so. The test fails if there is none.
std::vector<std::string> starting_with(std::string_view start, std::vector<std::string> names);

}  // namespace cubist::test
