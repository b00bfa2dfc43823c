// Everything that a kernel may take, and what makes a launch compile a new one.

#include <array>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

/// The one result of a kernel whose first parameter is its output.
template <auto Kernel>
constexpr auto result_of = [](const Device& device, const auto&... arguments) {
  const Buffer<int> out = device.upload({unwritten});
  launch<Kernel>(device, {}, out, arguments...);
  return out.read()[0];
};

void every_scalar(Slice<F64> out, Bool a, I8 b, I16 c, I32 d, I64 e, U8 f, U16 g, U32 h, U64 i,
                  Index j, E4M3 k, E5M2 l, F16 m, BF16 n, Tf32 o, Flex32 p, F32 q, F64 r) {
  int place = 0;
  std::apply([&](const auto&... values) { ((out[place++] = cast<F64>(values)), ...); },
             std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r));
}

DEVICE_TEST(Parameters, EveryScalarType) {
  const Buffer<double> out = device.zeros<double>(18);
  constexpr std::int64_t large = (std::int64_t{1} << 52) + 1;
  launch<every_scalar>(device, {}, out, true, -128, -32768, -7, -large, 255, 65535, 0xFFFF'FFFF,
                       std::uint64_t{1} << 63U, 0xFFFF'FFFF, -448, 1.25, half(0.5), -3,
                       1 + 0x1p-10 + 0x1p-12, 0.1F, 0.1F, 0.1);
  EXPECT_EQ(out.read(),
            (std::vector<double>{1, -128, -32768, -7, -large, 255, 65535, 0xFFFF'FFFF, 0x1p63,
                                 0xFFFF'FFFF, -448, 1.25, 0.5, -3, 1 + 0x1p-10, 0.1F, 0.1F, 0.1}));
}

void add_position(Slice<I32> out, I32 own) {
  own += cast<I32>(unit_pos());
  out[unit_pos()] = own;
}

DEVICE_TEST(Parameters, AreEachUnitsOwnVariableAndNeedNoNewKernel) {
  const Buffer<int> out = device.zeros<int>(3);
  launch<add_position>(device, {.units = 3}, out, 10);
  const std::size_t compiled = device.statistics().kernels_compiled;
  EXPECT_EQ(out.read(), (Ints{10, 11, 12}));
  const Buffer<int> longer = device.zeros<int>(4);
  launch<add_position>(device, {.units = 3}, longer, 20);
  EXPECT_EQ(longer.read(), (Ints{20, 21, 22, 0}));
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);
}

void scale(Slice<I32> out, Float factor, Int count) {
  out[0] =
      (cast<I32>(factor * 10) * cast<I32>(count + 1)) + static_cast<int>(factor.type().bytes());
}

DEVICE_TEST(Parameters, FloatAndIntCarryTheirType) {
  EXPECT_EQ(result_of<scale>(device, 1.5F, 2), 49);
  EXPECT_EQ(result_of<scale>(device, 1.5, std::uint8_t{255}), 8);
  EXPECT_EQ(result_of<scale>(device, Float(type_of<F16>, 2.5), Int(type_of<I64>, -3)), -48);
}

struct Inner {
  I32 factor;
  Comptime<int> power;
};
struct Outer {
  Inner inner;
  std::array<Slice<const I32>, 2> terms;
  std::tuple<I32, std::pair<U8, Inner>> rest;
  Slice<I32> out;
};
void nested(const Outer& p) {
  const auto& [first, pair] = p.rest;
  p.out[0] = (p.inner.factor << p.inner.power) + p.terms[0][0] - p.terms[1][0] +
             (first * cast<I32>(pair.first)) + (pair.second.factor << pair.second.power);
}

DEVICE_TEST(Parameters, NestedStructsArraysAndTuples) {
  const Buffer<int> out = device.zeros<int>(1);
  launch<nested>(device, {},
                 {.inner = {.factor = 3, .power = 2},
                  .terms = {device.upload({500}), device.upload({100})},
                  .rest = {10, {7, {1000, 1}}},
                  .out = out});
  EXPECT_EQ(out.read()[0], 12 + 400 + 70 + 2000);
}

void add_all(Slice<I32> out, std::vector<Slice<const I32>> buffers, std::vector<I32> scalars) {
  out[0] = 0;
  for (const auto& buffer : buffers) out[0] += buffer[0];
  for (const I32& scalar : scalars) out[0] += 100 * scalar;
}

DEVICE_TEST(Parameters, VectorsOfAnyLength) {
  const auto sum = [&](std::size_t buffers, std::size_t scalars) {
    return result_of<add_all>(device, std::vector<Slice<const I32>>(buffers, device.upload({1})),
                              std::vector<I32>(scalars, 1));
  };
  EXPECT_EQ(sum(0, 0), 0);
  EXPECT_EQ(sum(2, 1), 102);
  EXPECT_EQ(sum(1, 2), 201);
  const std::size_t most = device.properties().target.max_argument_words;
  EXPECT_EQ(sum(20, most - 42), 20 + (100 * (most - 42)));
  expect_error(ErrorKind::limit_exceeded,
               {"add_all", std::to_string(most + 1), std::to_string(most)},
               [&] { sum(20, most - 41); });
}

using Source = std::variant<std::monostate, I32, Slice<const I32>>;
void choose(Slice<I32> out, std::optional<I32> first, std::optional<I32> second, Source source) {
  out[0] = (100 * first.value_or(0)) + (10 * second.value_or(0));
  if (const auto* scalar = std::get_if<I32>(&source)) out[0] += *scalar;
  if (const auto* slice = std::get_if<Slice<const I32>>(&source)) out[0] += (*slice)[0];
}

DEVICE_TEST(Parameters, OptionalsAndVariants) {
  const std::optional<I32> none;
  const std::optional<I32> two = 2;
  EXPECT_EQ(result_of<choose>(device, two, none, Source()), 200);
  EXPECT_EQ(result_of<choose>(device, none, two, Source()), 20);
  EXPECT_EQ(result_of<choose>(device, none, two, Source(I32(3))), 23);
  EXPECT_EQ(result_of<choose>(device, two, two, Source(Slice<const I32>(device.upload({4})))), 224);
}

struct AddBias {
  Slice<const I32> bias;
  I32 times;
  I32 operator()(const I32& x) const { return x + (bias[0] * times); }
};
struct Negate {
  I32 operator()(const I32& x) const { return -x; }
};
template <class Epilogue>
void with_epilogue(Slice<I32> out, Epilogue epilogue) {
  out[0] = epilogue(I32(5));
}

DEVICE_TEST(Parameters, FunctorsAndLambdas) {
  const auto square = [](const I32& x) { return x * x; };
  EXPECT_EQ(result_of<with_epilogue<AddBias>>(device, AddBias{device.upload({7}), 2}), 19);
  EXPECT_EQ(result_of<with_epilogue<Negate>>(device, Negate{}), -5);
  EXPECT_EQ(result_of<with_epilogue<std::decay_t<decltype(square)>>>(device, square), 25);
}

struct Wrapper {
  std::array<I32, 1> only;
};
struct Mixed {
  std::optional<I32> optional;
  Negate empty;
  Source variant;
  Wrapper wrapper;
  std::vector<Inner> vector;
  Float no_default;
  std::optional<Slice<const I32>> slice;
};
void take_mixed(Slice<I32> out, Mixed m) {
  out[0] = m.empty(*m.optional) + std::get<I32>(m.variant) + m.wrapper.only[0] +
           (m.vector[0].factor << m.vector[0].power) + cast<I32>(m.no_default) + (*m.slice)[0];
}

DEVICE_TEST(Parameters, StructOfEveryKindOfMember) {
  const Mixed mixed{1, {}, I32(20), {{300}}, {{2000, 1}}, 50000.0, device.upload({600000})};
  EXPECT_EQ(result_of<take_mixed>(device, mixed), 654319);
}

struct Largest {
  I32 a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7;
  I32 c0, c1, c2, c3, c4, c5, c6, c7, d0, d1, d2, d3, d4, d5, d6, d7;
};

DEVICE_TEST(Parameters, StructOfThirtyTwoMembers) {
  constexpr auto kernel = [](Slice<I32> out, Largest p) { out[0] = p.a0 + p.c1 + p.d7; };
  for (const int scale : {1, 2}) {
    Largest largest;
    largest.a0 = scale;
    largest.c1 = 10 * scale;
    largest.d7 = 100 * scale;
    EXPECT_EQ(result_of<kernel>(device, largest), 111 * scale);
  }
}

DEVICE_TEST(Parameters, KernelIsALambdaOrHasNone) {
  EXPECT_EQ(result_of<[](Slice<I32> out) { out[0] = 1; }>(device), 1);
  EXPECT_EQ(result_of<[](Slice<I32> out) { out[0] = 2; }>(device), 2);
  EXPECT_NO_THROW(launch<[] { sync_cube(); }>(device, {.units = 3}); device.sync());
}

enum class Mode : std::uint8_t { first = 1, second };
struct Plan {
  Mode mode = Mode::first;
  double weight = 0;
  std::string label{};
  std::vector<std::vector<int>> rows{};
  std::optional<bool> flag{};
  std::map<int, int> table{};
};

/// Every member changes the result.
int digest(const Plan& plan) {
  int value =
      static_cast<int>(plan.mode) + (std::signbit(plan.weight) ? 2 : 0) + (plan.flag ? 4 : 0);
  for (const char c : plan.label) value = (value * 3) + c;
  for (const auto& row : plan.rows)
    value = (value * 5) + std::accumulate(row.begin(), row.end(), 1);
  for (const auto& [key, mapped] : plan.table) value += key * mapped;
  return value;
}
void follow(Slice<I32> out, Comptime<Plan> plan) { out[0] = digest(plan); }

DEVICE_TEST(Comptime, EachDistinctValueHasItsOwnKernel) {
  const std::vector<Plan> plans{{},
                                {.mode = Mode::second},
                                {.weight = -0.0},
                                {.label = "ab"},
                                {.label = "ba"},
                                {.rows = {{1, 2}, {3}}},
                                {.rows = {{1}, {2, 3}}},
                                {.flag = false},
                                {.table = {{2, 3}}}};
  for (const Plan& plan : plans) EXPECT_EQ(result_of<follow>(device, plan), digest(plan));
  const std::size_t compiled = device.statistics().kernels_compiled;
  for (const Plan& plan : plans) EXPECT_EQ(result_of<follow>(device, Plan(plan)), digest(plan));
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);
}

void describe(Slice<I32> out, Comptime<Type> type, Comptime<std::string> text, Comptime<float> x) {
  out[0] = cast<I32>(Float(type, *x) * 16) + text->size();
}

DEVICE_TEST(Comptime, TypesStringsAndNumbers) {
  EXPECT_EQ(result_of<describe>(device, type_of<F32>, std::string("abc"), 1.0625F), 20);
  EXPECT_EQ(result_of<describe>(device, type_of<E5M2>, std::string("abc"), 1.0625F), 19);
}

DEVICE_TEST(Target, IsTheDevicesWhileRecording) {
  for_each_plane_size(device, [](const Device& sized, int plane) {
    constexpr auto kernel = [](Slice<I32> out) { out[0] = target().plane_size; };
    EXPECT_EQ(result_of<kernel>(sized), plane);
    expect_outputs(sized, {}, {1}, [&](Input /*in*/, Output out) {
      out[0] = target() == sized.properties().target ? 1 : 0;
    });
  });
}

}  // namespace
}  // namespace cubist::test
