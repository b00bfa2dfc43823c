// A program that every supported compiler must build, with optimisation, and run correctly.
// Compilers differ in the order in which they evaluate operands, and in which copies they elide.

#define CUBIST_NO_KEYWORDS

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <future>
#include <numeric>
#include <vector>

#include <cubist/cubist.hpp>

using namespace std;
using namespace cubist;

// Without the keywords, these names are the user's.
constexpr int if_ = 1;     // NOLINT(readability-identifier-naming)
constexpr int while_ = 2;  // NOLINT(readability-identifier-naming)

namespace {

struct Range {
  I32 least;
  array<I32, 2> sum_and_count;
};

Range until_negative(Slice<const I32> in) {
  Range found{.least = 99, .sum_and_count = {}};
  for (Index i : range(in.size())) {
    CUBIST_IF (in[i] < 0) return found;
    found.least = min(found.least, in[i]);
    found.sum_and_count[0] += in[i];
    ++found.sum_and_count[1];
  }
  return {};
}

struct Job {
  Slice<const I32> in;
  Comptime<int> scale;
};

void mixed_bag(Job job, Slice<I32> out) {
  const Slice<const I32> in = job.in;
  I32 runs = 0;
  const auto counted = [&](const Bool& answer) {
    runs = (runs * 10) + 1;
    return answer;
  };
  const Bool named = in[0] < 0;
  out[0] = cast<I32>(named && counted(true));
  out[1] = cast<I32>(!named || counted(false));
  out[2] = cast<I32>(counted(in[0] > 0) && (counted(named) || counted(true)) && true);
  out[3] = cast<I32>(Bool(false) && counted(true));
  out[4] = runs;

  Index i = 0;
  CUBIST_WHILE (i < in.size() && in[i] > 0) ++i;
  out[5] = cast<I32>(i);
  const Range found = call([&] { return until_negative(in); });
  out[6] = (found.least * job.scale) + (found.sum_and_count[0] * found.sum_and_count[1]);

  out[7] = clamp(in[0], in[2], in[2]) + max(in[0], in[1]) + abs(in[3]) + cast<I32>(popcount(in[1]));
  out[8] = cast<I32>(sqrt(cast<F32>(in[2] + 5)) + floor(sqrt(2.0)));
  out[9] = if_;
  out[10] = while_;
  swap(out[9], out[10]);
  i = 11;
  out[i++] = cast<I32>(i);  // the right side comes first
}

}  // namespace

int main() {
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(12);
  cubist::launch<mixed_bag>(device, {}, {.in = device.upload({5, 7, 4, -1, 2}), .scale = 100}, out);
  const vector<int> found = out.read();
  if (found != vector<int>{0, 1, 1, 0, 111, 3, 448, 15, 4, 2, 1, 11}) {
    for (const int value : found) printf("%d ", value);
    return 1;
  }

  // A kernel is named after its function, however the compiler spells that.
  try {
    const size_t too_many = device.properties().target.max_argument_words + 1;
    cubist::launch<[](const vector<I32>&) {}>(device, {}, vector<I32>(too_many));
  } catch (const Error& error) {
    puts(error.what());
    return string_view(error.what()).starts_with("lambda has") ? 0 : 1;
  }
  return 1;
}
