// The parts of the language that are C++ templates, and so cannot be recorded from a tree of
// handles. Each formula is compiled here, and printed from its own text.

#include <type_traits>
#include <utility>

#include "fuzz/kernel.hpp"

namespace cubist::fuzz {
namespace {

using detail::Access;
using detail::Handle;
using Image = Slice<const Number>;

template <class T>
Formula::Parameter parameter() {
  using enum Formula::Role;
  if constexpr (std::is_same_v<T, Image>) {
    return {image};
  } else if constexpr (FixedType<T>) {
    return {fixed, type_of<T>};
  } else {
    return {std::is_same_v<T, Float> ? real : integer};
  }
}

template <class Result, class... Parameters>
Formula formula(Formula::Needs needs, std::string_view text, Result (*function)(Parameters...)) {
  Formula made{needs, text, {parameter<Parameters>()...}};
  if constexpr (FixedType<Result>) made.gives = type_of<Result>;
  made.record = [function](std::span<const Handle> in) {
    const Result result = [&]<std::size_t... K>(std::index_sequence<K...>) {
      return function(Access::wrap<Parameters>(in[K])...);
    }(std::index_sequence_for<Parameters...>{});
    return Access::handle(result);
  };
  return made;
}

}  // namespace

std::span<const Formula> formulas() {
#define ROW(needs, ...) formula(Formula::Needs::needs, #__VA_ARGS__, +__VA_ARGS__)
  static const std::vector table{
      ROW(nothing,
          [](Float a, Float b, Float c, Float d, Int lane) -> Float {
            return cross(Vec<Float, 3>{a, b, c}, Vec<Float, 3>{d, a, b})[lane];
          }),
      ROW(nothing,
          [](Float a, Float b, Float c, Bool swaps) {
            Vec<Float, 3> v{a, b, c};
            if_ (swaps) v.y() = v.z();
            return dot(v, select(v < a, -v, v));
          }),
      ROW(exact_floats,
          [](Float a, Float b, Float c) {
            const Vec<Float, 3> v{a, b, c};
            return normalize(v).x() + length(v);
          }),
      ROW(nothing,
          [](Float a, Float b, Float c, Float d, Bool real) {
            const auto z = Complex<Float>(a, b) * conj(Complex<Float>(c, d));
            return select(real, z.real(), z.imag());
          }),
      ROW(exact_floats,
          [](Float a, Float b, Float c, Float d, Bool real) {
            const auto z = Complex<Float>(a, b) / Complex<Float>(c, d);
            return select(real, z.real(), z.imag());
          }),
      ROW(exact_floats,
          [](F32 a, F32 b, Bool real) {
            const auto z = sqrt(Complex<F32>(a, b));
            return select(real, z.real(), z.imag());
          }),
      ROW(exact_floats,
          [](Float angle) {
            const auto [sine, cosine] = sincos(angle);
            return sine - cosine;
          }),
      ROW(nothing,
          [](Bool first, U8 a, F16 b, I32 c, Int source) {
            struct Mixed {
              U8 tag;
              Vec<F16, 2> pair;
              I32 count;
            };
            const Mixed chosen = select(first, Mixed{a, {b, -b}, c}, Mixed{~a, b, 1});
            const Mixed moved = plane_shuffle(chosen, source);
            return cast<I32>(moved.tag) + cast<I32>(moved.pair.y()) + moved.count;
          }),
      ROW(nothing,
          [](Bool first, Bool second, F32 a, I16 b, U32 c) {
            Variant<F32, I16, U32> held = a;
            if_ (first) held = b;
            if_ (second && !held.holds<I16>()) held = c;
            return held.visit([](const auto& value) { return cast<I32>(value); });
          }),
      ROW(nothing,
          [](Image texels, Index rows, Index columns, Int y, Int x) {
            return Sampler(View(texels, {rows, columns}),
                           {Border::clamp, Border::wrap})[{y - 1, x}];
          }),
      ROW(nothing,
          [](Image texels, Index rows, Index columns, Int y, Int x) {
            return Sampler(View(texels, {rows, columns}),
                           {Border::zero, Border::mirror})[{y, x - 2}];
          }),
      ROW(nothing,
          [](Image texels, Index rows, Index columns, F32 y, F32 x) {
            return Sampler(View(texels, {rows, columns}), {Border::mirror, Border::clamp})
                .sample({y, x});
          }),
      ROW(nothing, [](Image row, Index n,
                      F32 x) { return Sampler(View(row, {n}), Border::wrap).sample({x}); }),
      ROW(whole_cube, [](Bool vote) { return cube_any(vote); }),
      ROW(whole_cube, [](Bool vote) { return cube_all(vote); })};
#undef ROW
  return table;
}

}  // namespace cubist::fuzz
