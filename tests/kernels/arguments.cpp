// What the library does with tensors that are empty, or wrong.

#include "kernels/placed.hpp"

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
