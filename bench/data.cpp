#include "data.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>
#include <stdexcept>

#include <oneapi/tbb/parallel_for.h>

namespace cubist::bench {
namespace {

using Part = tbb::blocked_range<std::size_t>;
constexpr std::size_t part_size = 1 << 16;

}  // namespace

std::vector<float> random_floats(std::size_t count, float limit) {
  std::vector<float> values(count);
  const std::size_t seed = std::random_device()();
  tbb::parallel_for(Part(0, count, part_size), [&](const Part& part) {
    std::mt19937_64 engine(seed + part.begin());
    std::uniform_real_distribution<float> uniform(-limit, limit);
    std::generate_n(&values[part.begin()], part.size(), [&] { return uniform(engine); });
  });
  return values;
}

void require_close(std::string_view whose, std::span<const float> result, double tolerance,
                   const std::function<double(std::size_t)>& expected) {
  tbb::parallel_for(Part(0, result.size(), part_size), [&](const Part& part) {
    for (std::size_t i = part.begin(); i < part.end(); ++i) {
      if (std::abs(result[i] - expected(i)) <= tolerance) continue;
      std::ostringstream message;
      message.precision(9);
      message << whose << " gave " << result[i] << " at element " << i << ", not " << expected(i);
      throw std::runtime_error(message.str());
    }
  });
}

}  // namespace cubist::bench
