// A function gives the same bits however it is reached.

#include <array>
#include <iomanip>

#include "math/numbers.hpp"
#include "math/reference.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

using Results = std::vector<std::vector<double>>;

void expect_same_bits(const Device& device, const Arguments& arguments, const Results& given,
                      const Results& expected) {
  for (const std::size_t position : every_function()) {
    for (std::size_t k = 0; k < arguments.x.size(); ++k) {
      const double wanted = rounded(arguments.element, expected[position][k]);
      if (identical(given[position][k], wanted)) continue;
      if (may_flush(device, arguments.element, {arguments.x[k], arguments.y[k], wanted})) continue;
      ADD_FAILURE() << std::setprecision(17) << Type{arguments.element}.name() << ' '
                    << functions()[position].name << '(' << arguments.x[k] << ", " << arguments.y[k]
                    << ") gave " << given[position][k] << " for " << wanted;
      break;
    }
  }
}

/// Lanes that take the slow paths lie beside lanes that do not.
Arguments mixed_arguments(Element element) {
  Arguments arguments = probing_arguments(functions()[function_named("fmod")], element, 512);
  constexpr std::ptrdiff_t count = 768;
  arguments.x.erase(arguments.x.begin() + count, arguments.x.end() - 512);
  arguments.y.erase(arguments.y.begin() + count, arguments.y.end() - 512);
  return arguments;
}

DEVICE_TEST(Consistency, VectorsAndOtherDevicesAgreeWithScalarsOnCheck) {
  if (!device.properties().target.guarantees.exact_division)
    GTEST_SKIP() << "the device's division is not exact";
  for (const auto& [element, width] : {std::pair(Element::f32, 4), std::pair(Element::f64, 2)}) {
    const Arguments arguments = mixed_arguments(element);
    expect_same_bits(device, arguments,
                     evaluate(device, every_function(), arguments, {.width = width}),
                     evaluate(Device::open("check"), every_function(), arguments));
  }
}

DEVICE_TEST(Consistency, SixteenBitTypesComputeInF32AndRoundOnce) {
  const int stride = is_interpreter(device) ? 61 : 1;
  for (const Element element : {Element::f16, Element::bf16}) {
    Arguments narrow{element};
    for (int bits = 0; bits < 0x10000; bits += stride) {
      narrow.add(stepped(element, 0, bits), stepped(element, 0, bits * 7919));
    }
    expect_same_bits(device, narrow, evaluate(device, every_function(), narrow),
                     evaluate(device, every_function(), {Element::f32, narrow.x, narrow.y}));
  }
}

constexpr std::array<std::array<double, 2>, 5> constant_pairs{
    {{0.7, 2.3}, {-2.5, 3}, {1e30, 1e-40}, {-0.0, infinity}, {not_a_number, 0}}};

void apply_to_constants(Slice<Reals> out) {
  std::size_t next = 0;
  for (const Function& function : functions()) {
    for (const auto [x, y] : constant_pairs) {
      out[next++] = function.record({out.element_type(), x}, {out.element_type(), y});
    }
  }
}

DEVICE_TEST(Consistency, ConstantsAgreeWithLoadedValues) {
  if (!device.properties().target.guarantees.exact_division)
    GTEST_SKIP() << "the device's division is not exact";
  for (const Element element : {Element::f32, Element::f64}) {
    Arguments arguments{element};
    for (const auto [x, y] : constant_pairs) arguments.add(x, y);
    const AnyBuffer out = device.empty({element}, functions().size() * constant_pairs.size());
    launch<apply_to_constants>(device, {}, out.vectorized(1));
    Results folded;
    for (const std::size_t k : every_function()) {
      folded.push_back(
          read_floats(out.subbuffer(k * constant_pairs.size(), constant_pairs.size())));
    }
    expect_same_bits(device, arguments, folded, evaluate(device, every_function(), arguments));
  }
}

}  // namespace
}  // namespace cubist::test
