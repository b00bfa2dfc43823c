#include "math/functions.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>

#include "math/numbers.hpp"

namespace cubist::test {
namespace {

constexpr mpfr_rnd_t nearest = MPFR_RNDN;

int reference_rsqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  // MPFR gives +infinity for -0, where `1 / sqrt(x)` keeps the sign.
  return mpfr_zero_p(x) ? mpfr_ui_div(result, 1, x, rounding) : mpfr_rec_sqrt(result, x, rounding);
}

int reference_rhypot(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
  mpfr_hypot(result, x, y, rounding);
  return mpfr_ui_div(result, 1, result, rounding);
}

int reference_logb(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  return mpfr_set_d(result, std::logb(mpfr_get_d(x, rounding)), rounding);
}

int reference_lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, rounding);
}

int reference_floor_mod(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t rounding) {
  mpfr_fmod(result, x, y, rounding);
  if (mpfr_regular_p(result) && mpfr_signbit(result) != mpfr_signbit(y)) {
    mpfr_add(result, result, y, rounding);
  }
  return mpfr_copysign(result, result, y, rounding);
}

// clang-format off
#define UNARY(name, reference, bound, low, high)                                                   \
  Function{#name, false, [](const Reals& x, const Reals&) -> Reals { return name(x); },            \
           [](mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr) { return reference(result, x, nearest); }, \
           bound, {low, high}}
#define BINARY(name, reference, bound, low, high)                                                  \
  Function{#name, true, [](const Reals& x, const Reals& y) -> Reals { return name(x, y); },        \
           [](mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y) { return reference(result, x, y, nearest); }, \
           bound, {low, high}}
// clang-format on

constexpr std::array table{
    UNARY(exp, mpfr_exp, 4, -20, 20),
    UNARY(exp2, mpfr_exp2, 4, -20, 20),
    UNARY(expm1, mpfr_expm1, 4, -2, 2),
    UNARY(log, mpfr_log, 4, 0, 4),
    UNARY(log2, mpfr_log2, 4, 0, 4),
    UNARY(log10, mpfr_log10, 4, 0, 4),
    UNARY(log1p, mpfr_log1p, 4, -1, 3),
    BINARY(pow, mpfr_pow, 8, 0, 8),
    UNARY(sin, mpfr_sin, 4, -3.2, 3.2),
    UNARY(cos, mpfr_cos, 4, -3.2, 3.2),
    UNARY(tan, mpfr_tan, 8, -1.5, 1.5),
    UNARY(asin, mpfr_asin, 4, -1, 1),
    UNARY(acos, mpfr_acos, 4, -1, 1),
    UNARY(atan, mpfr_atan, 4, -4, 4),
    BINARY(atan2, mpfr_atan2, 4, -4, 4),
    UNARY(sinh, mpfr_sinh, 4, -4, 4),
    UNARY(cosh, mpfr_cosh, 4, -4, 4),
    UNARY(tanh, mpfr_tanh, 4, -4, 4),
    UNARY(asinh, mpfr_asinh, 4, -4, 4),
    UNARY(acosh, mpfr_acosh, 4, 1, 4),
    UNARY(atanh, mpfr_atanh, 4, -1, 1),
    UNARY(erf, mpfr_erf, 4, -6, 6),
    UNARY(erfc, mpfr_erfc, 4, -2, 9),
    UNARY(tgamma, mpfr_gamma, 4, -12, 12),
    UNARY(lgamma, reference_lgamma, 4, -6, 8),
    UNARY(sqrt, mpfr_sqrt, 0.5, 0, 4),
    UNARY(rsqrt, reference_rsqrt, 4, 0, 4),
    UNARY(cbrt, mpfr_cbrt, 4, -8, 8),
    BINARY(hypot, mpfr_hypot, 4, -4, 4),
    BINARY(rhypot, reference_rhypot, 4, -4, 4),
    BINARY(fmod, mpfr_fmod, 0, -100, 100),
    BINARY(remainder, mpfr_remainder, 0, -100, 100),
    BINARY(floor_mod, reference_floor_mod, 0.5, -100, 100),
    BINARY(fdim, mpfr_dim, 0.5, -4, 4),
    BINARY(fmin, mpfr_min, 0, -4, 4),
    BINARY(fmax, mpfr_max, 0, -4, 4),
    UNARY(round, mpfr_rint_round, 0, -4, 4),
    UNARY(logb, reference_logb, 0, -4, 4),
};

void apply_functions(Comptime<std::vector<std::size_t>> chosen, Comptime<Rules> rules,
                     Slice<const Reals> x, Slice<const Reals> y, Slice<Reals> out) {
  const Index i = absolute_pos();
  if_ (i >= x.size()) return;
  std::optional<FastMath> scope;
  if (rules != Rules::usual) {
    scope.emplace(FastMathRules{.reassociate = true,
                                .assume_finite = rules == Rules::fast,
                                .ignore_zero_sign = true,
                                .reciprocal = true,
                                .approximate = true});
  }
  for (std::size_t k = 0; k < chosen->size(); ++k) {
    out[(x.size() * k) + i] = table.at((*chosen)[k]).record(x[i], y[i]);
  }
}

}  // namespace

std::span<const Function> functions() { return table; }

std::size_t function_named(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Function::name);
  if (found == table.end()) throw std::invalid_argument("no function " + std::string(name));
  return static_cast<std::size_t>(found - table.begin());
}

std::vector<std::size_t> every_function() {
  std::vector<std::size_t> positions(table.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

void Arguments::add(double first, double second) {
  x.push_back(rounded(element, first));
  y.push_back(rounded(element, second));
}

std::vector<std::vector<double>> evaluate(const Device& device,
                                          const std::vector<std::size_t>& chosen,
                                          const Arguments& arguments, Variant variant) {
  const auto width = static_cast<std::size_t>(variant.width);
  const std::size_t padded = (arguments.x.size() + width - 1) / width * width;
  const auto vectors = [&](std::vector<double> numbers) {
    numbers.resize(padded);
    return upload_floats(device, arguments.element, numbers).vectorized(variant.width);
  };
  const AnyBuffer out = device.empty({arguments.element}, padded * chosen.size());
  launch<apply_functions>(device, cover(padded / width), chosen, variant.rules,
                          vectors(arguments.x), vectors(arguments.y),
                          out.vectorized(variant.width));
  std::vector<std::vector<double>> results;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    results.push_back(read_floats(out.subbuffer(k * padded, arguments.x.size())));
  }
  return results;
}

}  // namespace cubist::test
