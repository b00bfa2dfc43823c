// Random numbers, against the published vectors and a plain Philox.

#include <numbers>
#include <set>

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;

constexpr kernels::RandomSource source{
    .seed = 0x1234'5678'9ABC'DEF0, .sequence = 0x7'0000'0009, .first_block = 0xFFFF'FFFE};

/// The first words of `source`.
Values plain_words(std::size_t count) {
  Values words;
  for (std::uint64_t block = source.first_block; words.size() < count; ++block) {
    std::array<std::uint32_t, 4> x{static_cast<std::uint32_t>(block),
                                   static_cast<std::uint32_t>(block >> 32U), 9, 7};
    std::array<std::uint32_t, 2> key{0x9ABCDEF0, 0x12345678};
    for (int round = 0; round < 10; ++round) {
      const std::uint64_t a = std::uint64_t{0xD2511F53} * x[0];
      const std::uint64_t b = std::uint64_t{0xCD9E8D57} * x[2];
      x = {static_cast<std::uint32_t>(b >> 32U) ^ x[1] ^ key[0], static_cast<std::uint32_t>(b),
           static_cast<std::uint32_t>(a >> 32U) ^ x[3] ^ key[1], static_cast<std::uint32_t>(a)};
      key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
    }
    words.insert(words.end(), x.begin(), x.end());
  }
  words.resize(count);
  return words;
}

double fraction(double word) { return std::floor(word / 256) * 0x1p-24; }

// The known answers that come with Random123.
DEVICE_TEST(Random, PhiloxGivesThePublishedVectors) {
  const std::vector<unsigned> in{
      0,   0,   0,   0,          0,          0,          ~0U,        ~0U,        ~0U,
      ~0U, ~0U, ~0U, 0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0};
  const std::vector<unsigned> answers{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8,
                                      0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD,
                                      0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1};
  expect_outputs(device, {.in = {in.begin(), in.end()}, .grid = {.units = 3}},
                 {answers.begin(), answers.end()}, [](Input words, Output out) {
                   const auto word = [&](int k) { return cast<U32>(words[unit_pos() * 6 + k]); };
                   out.as<Vec<U32, 4>>()[unit_pos()] =
                       kernels::philox({word(0), word(1), word(2), word(3)}, {word(4), word(5)});
                 });
}

DEVICE_TEST(Random, BitsDependOnlyOnThePosition) {
  for (const Lay lay : {Lay::dense, Lay::shifted, Lay::transposed}) {
    const Placed out(device, u32, {33, 35}, lay);
    EXPECT_EQ(kernels::random_bits(device, source, out).first_block, source.first_block + 289);
    expect_values(out.read(), plain_words(out->size()));
  }
  const Buffer<std::uint64_t> wide = device.empty<std::uint64_t>(3);
  kernels::random_bits(device, source, {wide, {3}});
  expect_values(read({AnyBuffer(wide).reinterpreted({u32}), {6}}), plain_words(6));
}

DEVICE_TEST(Random, ReplaysContinueASourceOnTheDevice) {
  const Stream stream = Stream::create(device);
  const kernels::DeviceRandomSource numbers(device, source);
  const Placed out(device, u32, {40});
  const Graph graph = Graph::capture(stream, [&] { kernels::random_bits(stream, numbers, out); });
  const Values words = plain_words(120);
  for (auto first = words.begin(); first != words.end(); first += 40) {
    graph.replay(stream);
    expect_values(out.read(), {first, first + 40});
  }
  EXPECT_EQ(numbers.read().first_block, source.first_block + 30);
  numbers.write(stream, source);
  graph.replay(stream);
  expect_values(out.read(), plain_words(40));
}

DEVICE_TEST(Random, ReplaysOfASourceOnTheHostDiffer) {
  const Stream stream = device;
  const Placed out(device, u32, {2, 40});
  const Graph graph = Graph::capture(stream, [&] {
    kernels::random_bits(stream, kernels::random_bits(stream, source, out->slice(0, 0, 1)),
                         out->slice(0, 1, 1));
  });
  std::set<double> seen;
  for (int replay = 0; replay < 3; ++replay) {
    graph.replay(stream);
    const Values words = out.read();
    if (replay == 0) expect_values(words, plain_words(80));
    seen.insert(words.begin(), words.end());
  }
  EXPECT_EQ(seen.size(), 240U);
}

DEVICE_TEST(Random, Uniform) {
  Values expected = plain_words(4001);
  const Placed doubles(device, f64, {2000});
  kernels::random_uniform(device, source, doubles);
  Values fine;
  for (std::size_t k = 0; k < 4000; k += 2)
    fine.push_back((expected[k + 1] * 0x1p-32) + (std::floor(expected[k] / 2048) * 0x1p-53));
  expect_values(doubles.read(), fine);

  for (double& x : expected) x = static_cast<float>(fraction(x) * 3) - 1;
  const Placed floats(device, f32, {4001});
  kernels::random_uniform(device, source, floats, {.low = -1, .high = 2});
  expect_values(floats.read(), expected);

  // Several of these would round up to 1.
  const Placed narrow(device, bf16, {4001});
  kernels::random_uniform(device, source, narrow);
  EXPECT_EQ(std::ranges::max(narrow.read()), 1 - 0x1p-8);
}

DEVICE_TEST(Random, Normal) {
  constexpr std::size_t size = 4000;
  const auto draw = [](const Device& on) {
    const Placed out(on, f32, {size});
    kernels::random_normal(on, source, out, {.mean = 5, .deviation = 2});
    return out.read();
  };
  const Values found = draw(device);
  Values expected = plain_words(size);
  for (std::size_t k = 0; k < size; k += 2) {
    const double radius = 2 * std::sqrt(-2 * std::log(1 - fraction(expected[k])));
    const double angle = 2 * std::numbers::pi * fraction(expected[k + 1]);
    expected[k] = 5 + (radius * std::cos(angle));
    expected[k + 1] = 5 + (radius * std::sin(angle));
  }
  expect_values(found, expected, 0, 1e-5);
  double variance = 0;
  for (const double x : found) variance += (x - 5) * (x - 5) / size;
  EXPECT_NEAR(variance, 4, 0.3);

  const Guarantees& rules = device.properties().target.guarantees;
  if (rules.strict_arithmetic && rules.fused_fma && rules.exact_division)
    expect_values(found, draw(Device::open("cpu")));
}

}  // namespace
}  // namespace cubist::test
