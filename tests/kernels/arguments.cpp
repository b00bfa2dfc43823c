// What the library does with tensors that are empty, or wrong.

#include <random>
#include <set>

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;
using namespace kernels;

DEVICE_TEST(Arguments, EmptyTensorsLaunchNothing) {
  const std::size_t compiled = device.statistics().kernels_compiled;
  for (const Dimensions& shape : {Dimensions{0, 3}, Dimensions{3, 0}}) {
    const Placed floats(device, f32, shape);
    const Placed ints(device, i32, shape);
    map(device, {ints}, floats, [](auto x) { return x; });
    copy(device, ints, floats);
    scan(device, ints, floats);
    softmax(device, floats, floats);
    layer_norm(device, floats, floats);
    sort_pairs(device, floats, ints, floats, ints);
    argsort(device, floats, ints);
    gather(device, floats, ints, floats);
    scatter(device, floats, ints, floats);
    histogram(device, ints, ints, {.axis = shape[0] == 0 ? 1 : 0});
    EXPECT_EQ(random_normal(device, {}, floats).first_block, 0U);
    expect_values(floats.read(), {});
  }
  EXPECT_EQ(device.statistics().kernels_compiled, compiled);
}

/// The offset of each of a tensor's bytes.
std::vector<std::size_t> bytes_of(const AnyTensor& tensor) {
  const std::size_t each = tensor.element_type().bytes();
  std::vector<std::size_t> bytes(tensor.size() * each);
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    bytes[k] = tensor.buffer().offset_bytes() + (k % each);
    std::size_t rest = k / each;
    for (int axis = 0; axis < tensor.rank(); rest /= tensor.shape()[axis++])
      bytes[k] += rest % tensor.shape()[axis] * tensor.strides()[axis] * each;
  }
  return bytes;
}

// The axis is wrong too, which is found later, so no call launches anything.
TEST(Arguments, OutputsAreRefusedExactlyIfTheyOverlap) {
  const Device device = Device::open("cpu");
  const AnyBuffer memory = device.zeros<float>(512);
  std::mt19937 random(1);
  std::array<int, 2> outcomes{};
  for (int trial = 0; trial < 2000; ++trial) {
    const Dimensions shape{1 + (random() % 4), 1 + (random() % 3), 1 + (random() % 3)};
    const auto tensor = [&](const AnyBuffer& buffer) {
      return AnyTensor(buffer.subbuffer(random() % 24, 400), shape,
                       {random() % 24, random() % 24, random() % 24});
    };
    const AnyTensor keys = tensor(memory);
    const AnyTensor values = tensor(memory.reinterpreted({u16}));
    std::set<std::size_t> distinct;
    for (const AnyTensor& output : {keys, values})
      std::ranges::copy(bytes_of(output), std::inserter(distinct, distinct.end()));
    const bool overlaps = distinct.size() < keys.size() * 6;
    ++outcomes[overlaps ? 1 : 0];
    expect_error(ErrorKind::invalid_argument, {overlaps ? "own" : "there is no axis 3"},
                 [&] { sort_pairs(device, keys, values, keys, values, {.axis = 3}); });
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(200)));
}

DEVICE_TEST(Arguments, CountsAreRefusedOnlyIfTheyOverflow) {
  const auto flags = [&](int count) {
    std::vector<bool> all(300);
    std::fill_n(all.begin(), count, true);
    return AnyTensor(device.upload(all), {300});
  };
  const std::array<std::function<double(int)>, 3> counters{[&](int count) {
                                                             const Placed bins(device, u8, {2});
                                                             histogram(device, flags(count), bins);
                                                             return bins.read().back();
                                                           },
                                                           [&](int count) {
                                                             const Placed total(device, u8, {});
                                                             reduce(device, flags(count), total,
                                                                    Reduction::sum);
                                                             return total.read().back();
                                                           },
                                                           [&](int count) {
                                                             const Placed sums(device, u8, {300});
                                                             scan(device, flags(count), sums);
                                                             return sums.read().back();
                                                           }};
  for (const auto& count : counters) {
    EXPECT_EQ(count(255), 255);
    EXPECT_THAT([&] { count(256); }, testing::ThrowsMessage<Error>(testing::HasSubstr(
                                         "a count is 256, but the output holds U8")));
  }
}

TEST(Arguments, ErrorsShowTheShapeAndTheAxis) {
  const Device device = Device::open("cpu");
  const Placed a(device, f32, {4, 8}, Lay::dense, Values(32, 1));
  const Placed b(device, f32, {4, 9});
  const Placed row(device, f32, {8});
  const Placed ints(device, i32, {4, 8});
  const Placed byte(device, i8, {});
  const AnyTensor repeated = row->broadcast({4, 8});
  const auto add = [](auto x, auto y) { return x + y; };
  const std::vector<std::pair<std::string, std::function<void()>>> mistakes{
      {"map: input 2 is F32 {4, 9}, which cannot be broadcast to the shape {4, 8}",
       [&] { map(device, {a, b}, a, add); }},
      {"map: the function is empty", [&] { map_list(device, {}, a, {}); }},
      {"copy: the output is F32 {4, 8} with strides {0, 1}, so it repeats an element along axis 0",
       [&] { copy(device, a, repeated); }},
      {"reduce: there is no axis 2 in the shape {4, 8}",
       [&] { reduce(device, a, row, Reduction::sum, {.axes = {2}}); }},
      {"axis -2 of the shape {4, 8} is given twice",
       [&] { reduce(device, a, row, Reduction::sum, {.axes = {0, -2}}); }},
      {"is F32 {8}, but for an input of shape {4, 8} must have the shape {4} or {4, 1}",
       [&] { reduce(device, a, row, Reduction::sum, {.axes = {1}}); }},
      {"is I8 {}, but must hold floats", [&] { reduce(device, a, byte, Reduction::mean); }},
      {"is I8 {}, but may have to hold 159",
       [&] { reduce(device, a->broadcast({5, 4, 8}), byte, Reduction::argmin); }},
      {"is F32 {0, 8}, so there is no position",
       [&] { reduce(device, a->slice(0, 0, 0), byte, Reduction::argmin); }},
      {"would be combined as I32", [&] { scan(device, a, a, {add, 0}); }},
      {"is I64 {4, 8}, but would be combined as I32",
       [&] { scan(device, empty(device, {i64}, {4, 8}), a, {add, 0}); }},
      {"as I32, the type of the identity, which cannot hold it: write the identity as in "
       "std::uint32_t{0}",
       [&] { scan(device, empty(device, {u32}, {4, 8}), a, {add, 0}); }},
      {"is I32 {4, 8}, but would be combined as U64",
       [&] { scan(device, ints, a, {add, std::uint64_t{0}}); }},
      {"is I32 {4, 8}, but would be combined as F32",
       [&] { scan(device, ints, ints, {add, 0.0F}); }},
      {"is F64 {4, 8}, but would be combined as F32",
       [&] { scan(device, empty(device, {f64}, {4, 8}), a, {add, 0.0F}); }},
      {"is BF16 {4, 8}, but would be combined as F16",
       [&] { scan(device, empty(device, {bf16}, {4, 8}), a, {add, half(0.0F)}); }},
      {"with strides {4, 1}, so it overlaps itself",
       [&] { softmax(device, a, {a->buffer(), {4, 8}, {4, 1}}); }},
      {"cannot hold the numbers from 0",
       [&] { random_uniform(device, {}, empty(device, {f16}, {8}), {.high = 1e6}); }},
      {"permute: there is no axis -3 in the shape {4, 8}", [&] { permute(device, a, {-3, 0}); }},
      {"must be sum, product, min or max", [&] { scan(device, a, a, Reduction::mean); }},
      {"scan: the output is F32 {4, 9}, but must have the shape {4, 8}",
       [&] { scan(device, a, b); }},
      {"softmax: there is no axis -3", [&] { softmax(device, a, a, {.axis = -3}); }},
      {"the input is I32 {4, 8}, but must hold floats", [&] { softmax(device, ints, a); }},
      {"the weight is F32 {8}, but must have the shape {4}",
       [&] { rms_norm(device, a, a, {.axis = 0, .weight = row}); }},
      {"epsilon is -1", [&] { layer_norm(device, a, a, {.epsilon = -1}); }},
      {"sort: the output is I32 {4, 8}, but must hold F32", [&] { sort(device, a, ints); }},
      {"the tensor of values is F32 {4, 9}", [&] { sort_pairs(device, a, b, a, b); }},
      {"the outputs for keys and for values overlap", [&] { sort_pairs(device, a, a, a, a); }},
      {"gather: the output is F32 {4, 9}, but must have the shape {any, 8}",
       [&] { gather(device, a, ints, b); }},
      {"the tensor of indices is F32 {8}, but must hold integers",
       [&] { scatter(device, a, row, a); }},
      {"so it needs a range", [&] { histogram(device, a, row); }},
      {"must have the shape {any}", [&] { histogram(device, ints, a); }},
      {"cannot be divided into 8 bins", [&] { histogram(device, a, row, {.range = {{1, 1}}}); }},
      {"no finite range from 2", [&] { random_uniform(device, {}, a, {.low = 2}); }},
      {"the deviation is -1", [&] { random_normal(device, {}, a, {.deviation = -1}); }},
      {"cannot be reinterpreted as F64",
       [&] { static_cast<void>(a->buffer().subbuffer(1, 2).reinterpreted({f64})); }},
  };
  for (const auto& [phrase, call] : mistakes)
    expect_error(ErrorKind::invalid_argument, {phrase}, call);
  expect_values(a.read(), Values(32, 1));
}

}  // namespace
}  // namespace cubist::test
