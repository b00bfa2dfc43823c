// `top_k`, sampling, and the sorts of rows and of segments.

#include <cmath>
#include <numeric>

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using enum Element;

DEVICE_TEST(TopK, IsTheStartOfAStableSort) {
  const int vocabulary = device.properties().is_gpu ? 128'256 : 4'101;
  struct Tried {
    Element element;
    Dimensions shape;
    int axis;
    int k;
    bool largest;
  };
  for (const auto& [element, shape, axis, k, largest] :
       std::vector<Tried>{{f32, {2, vocabulary}, 1, 50, true},
                          {i8, {300, 3}, 0, 128, false},
                          {f16, {2, 5}, 1, 5, true},
                          {i32, {300}, 0, 200, true}}) {
    SCOPED_TRACE(shape.to_string());
    Values keys =
        random_integers(size_of(shape), element == f32 ? -9000 : -100, element == f32 ? 9000 : 100);
    if (Type{element}.is_float()) keys[3] = NAN;
    Dimensions kept = shape;
    kept[axis] = k;
    const Placed values(device, element, kept, Lay::transposed);
    const Placed positions(device, i32, kept);
    kernels::top_k(device, Placed(device, element, shape, Lay::shifted, keys), values, positions,
                   {axis, largest});
    expect_values(values.read(), map_lines(keys, shape, axis, k, [&](const Values& line) {
                    return sorted(line, largest);
                  }));
    expect_values(positions.read(), map_lines(keys, shape, axis, k, [&](const Values& line) {
                    return order_of(line, largest);
                  }));
  }
}

DEVICE_TEST(SortRows, TakesEveryLengthThatFitsACube) {
  for (const int length : {1, 9, 1000, 4096, 8193}) {
    if (length > 1000 && !device.properties().is_gpu && device.properties().name != "cpu") continue;
    SCOPED_TRACE(length);
    const Dimensions shape{3, length};
    const Values keys = random_integers(size_of(shape), -128, 127);
    const Placed io(device, i8, shape, Lay::dense, keys);
    const Placed positions(device, u16, shape);
    kernels::argsort(device, io, positions);
    kernels::sort(device, io, io, {.descending = true});
    expect_values(positions.read(), map_lines(keys, shape, 1, length, [](const Values& line) {
                    return order_of(line, false);
                  }));
    expect_values(io.read(), map_lines(keys, shape, 1, length,
                                       [](const Values& line) { return sorted(line, true); }));
  }
}

DEVICE_TEST(SortRows, TakesSegments) {
  const Values keys = random_integers(500, 0, 255);
  const Values offsets{0, 0, 1, 320, 320, 500, 500};
  Values expected;
  for (std::size_t k = 1; k < offsets.size(); ++k) {
    for (const double position : order_of(
             {keys.begin() + std::lround(offsets[k - 1]), keys.begin() + std::lround(offsets[k])},
             true))
      expected.push_back(offsets[k - 1] + position);
  }
  const Placed given(device, u8, {500}, Lay::dense, keys);
  const Placed positions(device, i32, {500});
  kernels::argsort(device, given, positions,
                   {.descending = true, .offsets = uploaded(device, {i32}, {7}, offsets)});
  expect_values(positions.read(), expected);
  kernels::argsort(device, given, positions,
                   {.descending = true, .offsets = uploaded(device, {i32}, {2}, {0, 499})});
  expect_error(ErrorKind::check_failed, {"offsets[1] is 499", "to 500"}, [&] { device.sync(); });
}

DEVICE_TEST(Sample, DrawsFromWhatTheOptionsKeep) {
  const int draws = device.properties().name == "check" ? 60
                    : is_software_driver(device)        ? 400
                                                        : 4000;
  const Values shares{0.1, 0.4, 1e-30, 0.3, 0.2};
  Values logits = shares;
  for (double& logit : logits) logit = (2 * std::log(logit)) + 50;
  const AnyTensor all = uploaded(device, {f32}, {5}, logits).broadcast({draws, 5});
  using Tried = std::pair<kernels::SampleOptions, Values>;
  for (const auto& [options, weights] :
       {Tried{{2}, shares}, Tried{{2, 3}, {0, 4, 0, 3, 2}}, Tried{{2, 0, 0.6}, {0, 4, 0, 3, 0}},
        Tried{{0}, {0, 1, 0, 0, 0}}}) {
    const Placed tokens(device, i32, {draws});
    const kernels::RandomSource next =
        kernels::sample(device, kernels::RandomSource{.seed = 7}, all, tokens, options);
    EXPECT_EQ(next.first_block != 0, options.temperature != 0);
    const Values found = tokens.read();
    for (std::size_t token = 0; token < weights.size(); ++token) {
      const double p = weights[token] / std::accumulate(weights.begin(), weights.end(), 0.0);
      EXPECT_NEAR(std::ranges::count(found, token), p * draws, 4 * std::sqrt(draws * p * (1 - p)))
          << token;
    }
  }
}

}  // namespace
}  // namespace cubist::test
