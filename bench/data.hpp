#pragma once

// Random inputs, and the check of a result.

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace cubist::bench {

/// Uniform in `-limit` to `limit`, and different in every run.
std::vector<float> random_floats(std::size_t count, float limit);

/// Throws unless every element is within `tolerance` of `expected(its index)`.
void require_close(std::string_view whose, std::span<const float> result, double tolerance,
                   const std::function<double(std::size_t)>& expected);

}  // namespace cubist::bench
