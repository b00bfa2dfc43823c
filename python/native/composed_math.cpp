// The math functions that the language's headers build from its operations.

#include "parts.hpp"
#include "tracing.hpp"

namespace cubist::python {
namespace {

using Floats = Vec<Float>;
using Parts = std::pair<Handle, Handle>;

Floats floats_of(Handle value) {
  detail::require(value.type(), detail::Family::floating, here());
  throw_pending_error();
  return Access::wrap<Floats>(value);
}

void bind_float_parts(nb::module_& module) {
#define CUBIST_OF_FLOATS(name) \
  module.def(#name, traced([](Handle x) { return handle_of(name(floats_of(x), here())); }));
  CUBIST_OF_FLOATS(fpclassify)
  CUBIST_OF_FLOATS(ilogb)
  CUBIST_OF_FLOATS(isnormal)
  CUBIST_OF_FLOATS(lrint)
  CUBIST_OF_FLOATS(lround)
#undef CUBIST_OF_FLOATS
  module.def("ldexp", traced([](Handle x, Handle exponent) {
               return handle_of(ldexp(floats_of(x), Access::wrap<Vec<Int>>(exponent), here()));
             }));
  module.def("frexp", traced([](Handle x) {
               const Type type = x.type().with_element(Element::i32);
               auto exponent = Access::wrap<Vec<I32>>(detail::make(type, detail::operand(0, {})));
               const Floats mantissa = frexp(floats_of(x), exponent, here());
               return Parts(handle_of(mantissa), handle_of(exponent));
             }));
  module.def("modf", traced([](Handle x) {
               Floats whole = floats_of(detail::make(x.type(), {x, here()}));
               const Floats fraction = modf(floats_of(x), whole, here());
               return Parts(handle_of(fraction), handle_of(whole));
             }));
  module.def("nextafter", traced([](Handle from, Handle toward) {
               return handle_of(nextafter(floats_of(from), floats_of(toward), here()));
             }));
  module.def("lerp", traced([](Handle a, Handle b, Handle t) {
               return handle_of(lerp(floats_of(a), floats_of(b), floats_of(t), here()));
             }));
  module.attr("float_classes") = std::tuple(FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL);
}

Complex<Float> complex_of(const Parts& z) {
  return {Access::wrap<Float>(z.first), Access::wrap<Float>(z.second)};
}
Parts parts_of(const Complex<Float>& z) { return {handle_of(z.real()), handle_of(z.imag())}; }

/// `pow` needs a type that is fixed.
template <class Real>
Parts power(const Parts& base, const Parts& exponent) {
  const auto typed = [](const Parts& z) {
    const Complex<Float> given = complex_of(z);
    return Complex<Real>(cast<Real>(given.real()), cast<Real>(given.imag()));
  };
  const Complex<Real> result = pow(typed(base), typed(exponent));
  return {handle_of(result.real()), handle_of(result.imag())};
}

void bind_complex(nb::module_& module) {
  module.def("complex_mul", traced([](const Parts& a, const Parts& b) {
               return parts_of(complex_of(a) * complex_of(b));
             }));
  module.def("complex_div", traced([](const Parts& a, const Parts& b) {
               return parts_of(complex_of(a) / complex_of(b));
             }));
  module.def("complex_pow", traced([](const Parts& a, const Parts& b) {
               return (a.first.element == Element::f64 ? power<F64> : power<F32>)(a, b);
             }));
  module.def("complex_exp", traced([](const Parts& z) { return parts_of(exp(complex_of(z))); }));
  module.def("complex_log", traced([](const Parts& z) { return parts_of(log(complex_of(z))); }));
  module.def("complex_sqrt", traced([](const Parts& z) { return parts_of(sqrt(complex_of(z))); }));
}

}  // namespace

void bind_composed_math(nb::module_& module) {
  bind_float_parts(module);
  bind_complex(module);
}

}  // namespace cubist::python
