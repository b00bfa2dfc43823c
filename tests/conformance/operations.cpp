// Every exact lane-wise operation on every type, at its edges, against a host reference.

#include <algorithm>
#include <cmath>
#include <optional>

#include "support/every_device.hpp"
#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

enum class Sort : std::uint8_t {
  unary,
  binary,
  any_zero,  ///< Binary; the sign of a zero result is unspecified.
  lengthy,   ///< The same, and too much code to repeat for each constant.
};

struct Operation {
  const char* name;
  Sort sort;
  Numbers (*on_device)(Type storage, const Numbers& a, const Numbers& b);
  Exact (*on_host)(NumberType type, Exact a, Exact b);
};

#define OPERATION(sort, device, ...)                                                       \
  Operation {                                                                              \
    #device, Sort::sort,                                                                   \
        [](Type storage, const Numbers& a, [[maybe_unused]] const Numbers& b) -> Numbers { \
          return cast(storage, device);                                                    \
        },                                                                                 \
        [](NumberType type, Exact x, Exact y) -> Exact { __VA_ARGS__; }                    \
  }

/// `host` sees `a` and `b` as 128-bit integers, and its result wraps.
#define ON_INTEGERS(sort, device, host)                             \
  OPERATION(sort, device, const auto a = static_cast<Int128>(x);    \
            [[maybe_unused]] const auto b = static_cast<Int128>(y); \
            [[maybe_unused]] const int bits = type.bits(); return wrapped(type, host))

/// `host` sees `a` and `b` as `double` for `F64` and otherwise as `float`, and its result is
/// rounded.
#define ON_FLOATS(sort, device, host)                                                     \
  OPERATION(                                                                              \
      sort, device,                                                                       \
      const auto compute = [](auto a, [[maybe_unused]] auto b) -> Exact { return host; }; \
      return rounded(type, type.bits() == 64                                              \
                               ? compute(static_cast<double>(x), static_cast<double>(y))  \
                               : compute(static_cast<float>(x), static_cast<float>(y))))

Int128 product(Int128 a, Int128 b) {
  return static_cast<Int128>(static_cast<unsigned __int128>(a) * static_cast<unsigned __int128>(b));
}

Int128 saturated(NumberType type, Int128 value) {
  return std::clamp(value, static_cast<Int128>(type.lowest()), static_cast<Int128>(type.highest()));
}

/// The value whose bit `k` is bit `source(k)` of `a`.
Int128 permuted(Int128 a, int bits, const std::function<Int128(int)>& source) {
  Int128 result = 0;
  for (int k = 0; k < bits; ++k) result |= ((a >> (source(k) & (bits - 1))) & 1) << k;
  return result;
}
Int128 rotated_left(Int128 a, Int128 count, int bits) {
  return permuted(a, bits, [&](int k) { return k - count; });
}
Int128 reversed(Int128 a, int bits) {
  return permuted(a, bits, [](int k) { return ~k; });
}

int ones(Int128 a, int bits) {
  int count = 0;
  for (int k = 0; k < bits; ++k) count += static_cast<int>((a >> k) & 1);
  return count;
}
int trailing_zeros(Int128 a, int bits) { return ones(~a & (a - 1), bits); }
int leading_zeros(Int128 a, int bits) { return trailing_zeros(reversed(a, bits), bits); }

std::vector<Operation> integer_operations() {
  return {
      ON_INTEGERS(binary, a + b, a + b),
      ON_INTEGERS(binary, a - b, a - b),
      ON_INTEGERS(binary, a * b, product(a, b)),
      ON_INTEGERS(binary, a / b, b == 0 ? a : a / b),
      ON_INTEGERS(binary, a % b, b == 0 ? 0 : a % b),
      ON_INTEGERS(binary, floor_mod(a, b), b == 0 ? 0 : ((a % b) + b) % b),
      ON_INTEGERS(binary, min(a, b), std::min(a, b)),
      ON_INTEGERS(binary, max(a, b), std::max(a, b)),
      ON_INTEGERS(binary, a & b, a & b),
      ON_INTEGERS(binary, a | b, a | b),
      ON_INTEGERS(binary, a ^ b, a ^ b),
      ON_INTEGERS(binary, a << b, a << (b & (bits - 1))),
      ON_INTEGERS(binary, a >> b, a >> (b & (bits - 1))),
      ON_INTEGERS(binary, rotl(a, b), rotated_left(a, b, bits)),
      ON_INTEGERS(binary, rotr(a, b), rotated_left(a, -b, bits)),
      ON_INTEGERS(binary, mul_hi(a, b), product(a, b) >> bits),
      ON_INTEGERS(binary, add_sat(a, b), saturated(type, a + b)),
      ON_INTEGERS(binary, sub_sat(a, b), saturated(type, a - b)),
      ON_INTEGERS(binary, a == b, a == b),
      ON_INTEGERS(binary, a != b, a != b),
      ON_INTEGERS(binary, a < b, a < b),
      ON_INTEGERS(binary, a <= b, a <= b),
      ON_INTEGERS(binary, a > b, a > b),
      ON_INTEGERS(binary, a >= b, a >= b),
      ON_INTEGERS(lengthy, select(a < 5, a, b), a < 5 ? a : b),
      ON_INTEGERS(lengthy, clamp(a, 2, b), std::min(std::max(a, Int128{2}), b)),
      ON_INTEGERS(unary, -a, -a),
      ON_INTEGERS(unary, ~a, ~a),
      ON_INTEGERS(unary, abs(a), a < 0 ? -a : a),
      ON_INTEGERS(unary, reverse_bits(a), reversed(a, bits)),
      ON_INTEGERS(unary, popcount(a), ones(a, bits)),
      ON_INTEGERS(unary, countl_zero(a), leading_zeros(a, bits)),
      ON_INTEGERS(unary, countr_zero(a), trailing_zeros(a, bits)),
      ON_INTEGERS(unary, countl_one(a), leading_zeros(~a, bits)),
      ON_INTEGERS(unary, countr_one(a), trailing_zeros(~a, bits)),
      ON_INTEGERS(unary, find_first_set(a), a == 0 ? 0 : trailing_zeros(a, bits) + 1),
      ON_INTEGERS(unary, has_single_bit(a), ones(a, bits) == 1),
      ON_INTEGERS(unary, bit_width(a), bits - leading_zeros(a, bits)),
  };
}

template <class T>
T minimum(T a, T b) {
  return std::isunordered(a, b) ? a + b : std::min(a, b);
}
template <class T>
T maximum(T a, T b) {
  return -minimum(-a, -b);
}
template <class T>
T floored_remainder(T a, T b) {
  const T truncated = std::fmod(a, b);
  return truncated != 0 && (truncated < 0) != (b < 0) ? truncated + b : truncated;
}

std::vector<Operation> float_operations() {
  return {
      ON_FLOATS(binary, a + b, a + b),
      ON_FLOATS(binary, a - b, a - b),
      ON_FLOATS(binary, a * b, a * b),
      ON_FLOATS(binary, a / b, a / b),
      ON_FLOATS(binary, fma(a, b, a), std::fma(a, b, a)),
      ON_FLOATS(binary, copysign(a, b), std::copysign(a, b)),
      ON_FLOATS(any_zero, min(a, b), minimum(a, b)),
      ON_FLOATS(any_zero, max(a, b), maximum(a, b)),
      ON_FLOATS(any_zero, fmin(a, b), std::fmin(a, b)),
      ON_FLOATS(any_zero, fmax(a, b), std::fmax(a, b)),
      ON_FLOATS(binary, a == b, a == b),
      ON_FLOATS(binary, a != b, a != b),
      ON_FLOATS(binary, a < b, a < b),
      ON_FLOATS(binary, a <= b, a <= b),
      ON_FLOATS(binary, a > b, a > b),
      ON_FLOATS(binary, a >= b, a >= b),
      ON_FLOATS(lengthy, select(a < 1, a, b), a < 1 ? a : b),
      ON_FLOATS(lengthy, clamp(a, -1, b), minimum(maximum<decltype(a)>(a, -1), b)),
      ON_FLOATS(lengthy, fdim(a, b), std::fdim(a, b)),
      ON_FLOATS(lengthy, fmod(a, b), std::fmod(a, b)),
      ON_FLOATS(lengthy, remainder(a, b), std::remainder(a, b)),
      ON_FLOATS(lengthy, floor_mod(a, b), floored_remainder(a, b)),
      ON_FLOATS(unary, -a, -a),
      ON_FLOATS(unary, abs(a), std::abs(a)),
      ON_FLOATS(unary, fabs(a), std::abs(a)),
      ON_FLOATS(unary, sqrt(a), std::sqrt(a)),
      ON_FLOATS(unary, floor(a), std::floor(a)),
      ON_FLOATS(unary, ceil(a), std::ceil(a)),
      ON_FLOATS(unary, trunc(a), std::trunc(a)),
      ON_FLOATS(unary, rint(a), std::rint(a)),
      ON_FLOATS(unary, nearbyint(a), std::rint(a)),
      ON_FLOATS(unary, round(a), std::round(a)),
      ON_FLOATS(unary, isnan(a), std::isnan(a)),
      ON_FLOATS(unary, isinf(a), std::isinf(a)),
      ON_FLOATS(unary, isfinite(a), std::isfinite(a)),
      ON_FLOATS(unary, signbit(a), std::signbit(a)),
  };
}

std::vector<Operation> operations_on(NumberType type) {
  return type.element.is_float() ? float_operations() : integer_operations();
}

/// One use of an operation. An operand that is not a constant is loaded.
struct Use {
  Operation operation;
  std::optional<Exact> left{};
  std::optional<Exact> right{};
  bool twice_the_left = false;
};

/// `Flex32` may be computed as `F16`, so only operands and results which that holds must be exact.
bool may_be_relaxed(const Device& device, NumberType type, std::initializer_list<Exact> values) {
  if (type.element.element != Element::flex32 || device.properties().target.guarantees.exact_flex32)
    return false;
  return !std::ranges::all_of(
      values, [](Exact value) { return identical(rounded(Element::f16, value), value); });
}

/// Runs all the uses in one kernel, on each pair of `left` and `right`.
void expect_right(const Device& device, NumberType type, int width, const std::vector<Use>& uses,
                  const Exacts& left, const Exacts& right) {
  const std::size_t units = left.size() / width;
  const AnyBuffer results = prefilled(device, type, uses.size() * left.size());
  run_on(device,
         {.grid = {.units = units}, .wide_index = type.needs_wide_index(), .unchecked = true},
         {upload(device, type, left), upload(device, type, right), results}, width,
         [&](const NumberSlices& buffers) {
           const Index unit = unit_pos();
           const Numbers a = cast(type.element, buffers[0][unit]);
           const Numbers b = cast(type.element, buffers[1][unit]);
           for (std::size_t k = 0; k < uses.size(); ++k) {
             const Use& use = uses[k];
             const Numbers x = use.left ? literal(a.type(), *use.left) : a;
             const Numbers y = use.right ? literal(a.type(), *use.right) : b;
             buffers[2][unit + (k * units)] =
                 use.operation.on_device(type.storage, x, use.twice_the_left ? x : y);
           }
         });

  Mismatches wrong(type.name() + " by " + std::to_string(width));
  const Exacts found = read(results);
  for (std::size_t k = 0; k < found.size(); ++k) {
    const Use& use = uses[k / left.size()];
    const Exact a = use.left.value_or(left[k % left.size()]);
    const Exact b = use.twice_the_left ? a : use.right.value_or(right[k % left.size()]);
    const Exact expected = use.operation.on_host(type, a, b);
    if (identical(found[k], expected)) continue;
    if (use.operation.sort >= Sort::any_zero && found[k] == expected) continue;
    if (may_be_relaxed(device, type, {a, b, expected})) continue;
    const std::string_view name = use.operation.name;
    const bool reads_bits = name.starts_with("is") || name == "signbit(a)";
    const Exact read_too = use.operation.sort == Sort::unary ? 0 : b;
    if (!reads_bits && may_flush(device, type.element.element, {a, read_too, expected})) continue;
    if ((name == "a / b" || name == "sqrt(a)") && is_near_enough(device, type, found[k], expected))
      continue;
    wrong.add(std::string(use.operation.name) + " of " + (use.left ? "constant " : "") + spell(a) +
                  " and " + (use.right ? "constant " : "") + spell(b),
              found[k], expected);
  }
}

void expect_with_loaded_operands(const Device& device, NumberType type, int width) {
  Exacts left;
  Exacts right;
  for (const Exact a : edge_values(type)) {
    for (const Exact b : edge_values(type)) {
      left.push_back(a);
      right.push_back(b);
    }
  }
  std::vector<Use> uses;
  for (const Operation& operation : operations_on(type)) {
    // A wide vector repeats the same code, which only costs time.
    if (width > 4 && operation.sort == Sort::lengthy) continue;
    uses.push_back({operation});
  }
  expect_right(device, type, width, uses, left, right);
}

Exacts special_values(NumberType type) {
  Exacts values = edge_values(type);
  values.resize(8);
  return values;
}

void expect_with_one_constant(const Device& device, NumberType type, int width) {
  std::vector<Use> uses;
  for (const Operation& operation : operations_on(type)) {
    if (operation.sort == Sort::unary || operation.sort == Sort::lengthy) continue;
    uses.push_back({.operation = operation, .twice_the_left = true});
    for (const Exact constant : special_values(type)) {
      uses.push_back({.operation = operation, .left = constant});
      uses.push_back({.operation = operation, .right = constant});
    }
  }
  expect_right(device, type, width, uses, edge_values(type), edge_values(type));
}

void expect_with_constants(const Device& device, NumberType type, int width) {
  const Exacts edges = edge_values(type);
  std::vector<Use> uses;
  for (const Operation& operation : operations_on(type)) {
    if (operation.sort == Sort::unary) {
      for (const Exact a : edges) uses.push_back({operation, a, a});
    } else if (operation.sort == Sort::lengthy) {
      for (const std::size_t k : {3, 13}) uses.push_back({operation, edges[k], edges[5]});
    } else {
      for (const Exact a : special_values(type)) {
        for (const Exact b : special_values(type)) uses.push_back({operation, a, b});
      }
    }
  }
  expect_right(device, type, width, uses, Exacts(width), Exacts(width));
}

DEVICE_TEST(Operations, OnLoadedIntegers) {
  for (const NumberType type : integer_types()) expect_with_loaded_operands(device, type, 1);
}

DEVICE_TEST(Operations, OnLoadedFloats) {
  for (const NumberType type : float_types()) expect_with_loaded_operands(device, type, 1);
}

DEVICE_TEST(Operations, OnShortVectors) {
  for (const NumberType type : number_types()) {
    expect_with_loaded_operands(device, type, type.bits() == 32 ? 4 : 2);
  }
}

DEVICE_TEST(Operations, OnWideVectors) {
  using enum Element;
  for (const auto& [element, width] :
       {std::pair{u8, 64}, {i16, 32}, {i32, 16}, {u64, 8}, {f16, 8}, {f32, 16}}) {
    expect_with_loaded_operands(device, element, width);
  }
}

/// In WGSL each store of less than a word is two atomics, and these kernels have thousands.
bool compiles_stores_slowly(const Device& device) {
  return is_software_driver(device) && device.properties().target.backend == "webgpu";
}

DEVICE_TEST(Operations, WithOneConstant) {
  if (compiles_stores_slowly(device)) {
    for (const Element wide : {Element::i64, Element::f64})
      expect_with_one_constant(device, wide, 1);
    GTEST_SKIP() << "only I64 and F64 ran: the other types would take minutes";
  }
  for (const NumberType type : number_types()) expect_with_one_constant(device, type, 1);
}

DEVICE_TEST(Operations, OnConstants) {
  if (is_software_driver(device)) GTEST_SKIP() << "it would take minutes";
  if (compiles_stores_slowly(device)) GTEST_SKIP() << "it would take minutes";
  for (const NumberType type : number_types()) expect_with_constants(device, type, 1);
}

DEVICE_TEST(Operations, OnConstantVectors) {
  for (const Element element : {Element::i32, Element::f32}) {
    expect_with_one_constant(device, element, 2);
    expect_with_constants(device, element, 2);
  }
}

DEVICE_TEST(Operations, OnBools) {
  // The operands are (0, 0), (0, 1), (1, 0) and (1, 1), which are bits 0 to 3 of each result.
  const Ints tables{0b1000, 0b1110, 0b0110, 0b0011, 0b1001, 0b0110, 0b1000, 0b1110, 0b1011};
  expect_in_every_form(device, {0, 1}, tables, [&](Input in, Output out) {
    for (std::size_t k = 0; k < tables.size(); ++k) out[k] = 0;
    for (int row = 0; row < 4; ++row) {
      const Bool a = in[row / 2] != 0;
      const Bool b = in[row % 2] != 0;
      int k = 0;
      for (const Bool& result :
           {a & b, a | b, a ^ b, !a, a == b, a != b, a && b, a || b, select(a, b, true)}) {
        out[k++] |= cast<I32>(result) << row;
      }
    }
  });
}

}  // namespace
}  // namespace cubist::test
