// The lint must name the lines that are marked, and no others.

#include <array>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <vector>

#include <cubist/cubist.hpp>

using namespace cubist;

float step = 1;
float set_once = 2;
constexpr std::array<float, 2> weights{1, 2};

void breaches(Slice<F32> x) {
  bool is_negative = false;
  std::vector<std::array<int, 2>> counts(1);
  if_ (x[0] < 0) is_negative = true;  // Found: device variable
  std::optional<int> found;
  if_ (x[1] < 0) found = 1;  // Found: device variable
  for (const Index k : range(x.size())) {
    ++counts[0][1];         // Found: device variable
    counts.push_back({});   // Found: device variable
    x[k] *= step;           // Found: parameter
    x[k] += std::rand();    // Found: parameter
    std::printf("trip\n");  // Found: use print
  }
  while_ (x[0] > LIMIT) {
    if_ (x[1] < 0) assert(false);  // Found: device_assert
  }
  x[0] = is_negative ? 1 : 0;
}

void correct(Slice<F32> x, Comptime<int> count) {
  int offset = 0;
  for (int k = 0; k < count; ++k) offset += k;
  F32 sum = 0;
  if_ (x[offset++] > 0) sum = 1;
  if_ (*count > 2) offset = 4;
  for (const Index k : range(x.size())) {
    assert(*count > 0);
    std::vector<F32> terms;
    int local[2]{};
    for (int j = 0; j < 2; ++j) {
      terms.push_back(x[k] * weights[j]);
      local[offset % 2] += j;
    }
    sum += terms[local[0]];
  }
  x[0] = sum * set_once;  // NOLINT(cubist): it never changes after start-up
}
