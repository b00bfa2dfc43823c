// The parts of the language that are C++ templates, and so cannot be recorded from a tree of
// handles. Each formula is compiled here, and printed from its own text.

#include <algorithm>
#include <array>
#include <iterator>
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
Formula formula(Edition since, Formula::Needs needs, std::string_view text,
                Result (*function)(Parameters...)) {
  Formula made{since, needs, text, {parameter<Parameters>()...}};
  if constexpr (FixedType<Result>) made.gives = type_of<Result>;
  made.record = [function](std::span<const Handle> in) {
    const Result result = [&]<std::size_t... K>(std::index_sequence<K...>) {
      return function(Access::wrap<Parameters>(in[K])...);
    }(std::index_sequence_for<Parameters...>{});
    return Access::handle(result);
  };
  return made;
}

#define ROW(since, needs, ...) \
  formula(Edition::since, Formula::Needs::needs, #__VA_ARGS__, +__VA_ARGS__)

std::vector<Formula> fifth_edition() {
  return {ROW(fifth, nothing,
              [](Float a, Float b, Float c, Float d, Int lane) -> Float {
                return cross(Vec<Float, 3>{a, b, c}, Vec<Float, 3>{d, a, b})[lane];
              }),
          ROW(fifth, nothing,
              [](Float a, Float b, Float c, Bool swaps) {
                Vec<Float, 3> v{a, b, c};
                if_ (swaps) v.y() = v.z();
                return dot(v, select(v < a, -v, v));
              }),
          ROW(fifth, exact_floats,
              [](Float a, Float b, Float c) {
                const Vec<Float, 3> v{a, b, c};
                return normalize(v).x() + length(v);
              }),
          ROW(fifth, nothing,
              [](Float a, Float b, Float c, Float d, Bool real) {
                const auto z = Complex<Float>(a, b) * conj(Complex<Float>(c, d));
                return select(real, z.real(), z.imag());
              }),
          ROW(fifth, exact_floats,
              [](Float a, Float b, Float c, Float d, Bool real) {
                const auto z = Complex<Float>(a, b) / Complex<Float>(c, d);
                return select(real, z.real(), z.imag());
              }),
          ROW(fifth, exact_floats,
              [](F32 a, F32 b, Bool real) {
                const auto z = sqrt(Complex<F32>(a, b));
                return select(real, z.real(), z.imag());
              }),
          ROW(fifth, exact_floats,
              [](Float angle) {
                const auto [sine, cosine] = sincos(angle);
                return sine - cosine;
              }),
          ROW(fifth, nothing,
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
          ROW(fifth, nothing,
              [](Bool first, Bool second, F32 a, I16 b, U32 c) {
                Variant<F32, I16, U32> held = a;
                if_ (first) held = b;
                if_ (second && !held.holds<I16>()) held = c;
                return held.visit([](const auto& value) { return cast<I32>(value); });
              }),
          ROW(fifth, nothing,
              [](Image texels, Index rows, Index columns, Int y, Int x) {
                return Sampler(View(texels, {rows, columns}),
                               {Border::clamp, Border::wrap})[{y - 1, x}];
              }),
          ROW(fifth, nothing,
              [](Image texels, Index rows, Index columns, Int y, Int x) {
                return Sampler(View(texels, {rows, columns}),
                               {Border::zero, Border::mirror})[{y, x - 2}];
              }),
          ROW(fifth, nothing,
              [](Image texels, Index rows, Index columns, F32 y, F32 x) {
                return Sampler(View(texels, {rows, columns}), {Border::mirror, Border::clamp})
                    .sample({y, x});
              }),
          ROW(fifth, nothing,
              [](Image row, Index n, F32 x) {
                return Sampler(View(row, {n}), Border::wrap).sample({x});
              }),
          ROW(fifth, whole_cube, [](Bool vote) { return cube_any(vote); }),
          ROW(fifth, whole_cube, [](Bool vote) { return cube_all(vote); })};
}

std::vector<Formula> sixth_edition() {
  return {ROW(sixth, nothing,
              [](Image texels, Index layers, Index rows, Index columns, F32 z, F32 y, F32 x) {
                return Sampler(View(texels, {layers, rows, columns}),
                               {Border::zero, Border::clamp, Border::wrap})
                    .sample({z, y, x});
              }),
          ROW(sixth, nothing,
              [](Image texels, Index layers, Index rows, Index columns, F32 z, F32 y, F32 x) {
                return Sampler(View(texels, {layers, rows, columns}),
                               {Border::clamp, Border::wrap, Border::mirror})
                    .sample({z, y, x});
              }),
          ROW(sixth, nothing,
              [](Image texels, Index layers, Index rows, Index columns, F32 z, F32 y, F32 x) {
                return Sampler(View(texels, {layers, rows, columns}),
                               {Border::wrap, Border::mirror, Border::zero})
                    .sample({z, y, x});
              }),
          ROW(sixth, nothing,
              [](Image texels, Index layers, Index rows, Index columns, F32 z, F32 y, F32 x) {
                return Sampler(View(texels, {layers, rows, columns}),
                               {Border::mirror, Border::zero, Border::clamp})
                    .sample({z, y, x});
              }),
          ROW(sixth, nothing,
              [](U8 a, F16 b, I32 c, Int to, Int from, Int skipped) {
                struct Inner {
                  U8 tag;
                  Vec<F16, 2> pair;
                };
                struct Outer {
                  Bool is_set;
                  std::array<Inner, 2> parts;
                  I32 count;
                };
                const Slice<Outer> stack = local<Outer>(3);
                stack[to] = {true, {Inner{a, {b, -b}}, Inner{~a, b}}, c};
                stack[from].parts[1] = stack[to].parts[0];
                stack[1].count += 5;
                stack[skipped] = stack[from];
                I32 sum = 0;
                for (const Outer& each : stack.subslice(skipped, 2)) {
                  const Inner chosen = select(each.is_set, each.parts[0], each.parts[1]);
                  sum = (sum * 3) + each.count + cast<I32>(chosen.tag) + cast<I32>(chosen.pair.y());
                }
                return sum;
              }),
          ROW(sixth, shared_memory, [](I16 a, F32 b, U32 c, Int from, Int distance) {
            struct Inner {
              I16 tag;
              Vec<F32, 3> at;
            };
            struct Outer {
              Inner inner;
              std::array<U32, 2> counts;
            };
            const Slice<Outer> staged = shared<Outer>(8).subslice(0, cube_dim());
            sync_cube();
            staged[unit_pos()] = {{a, {b, -b, 1}}, {c, ~c}};
            staged[unit_pos()].counts[1] *= 3;
            sync_cube();
            const Outer read = staged[from];
            const Inner moved = plane_shuffle_xor(read.inner, distance);
            return cast<I32>(moved.tag) + cast<I32>(moved.at.y()) +
                   cast<I32>(read.counts[0] - read.counts[1]);
          })};
}

#undef ROW

}  // namespace

std::span<const Formula> formulas() {
  static const std::vector<Formula> table = [] {
    std::vector<Formula> all = fifth_edition();
    std::ranges::move(sixth_edition(), std::back_inserter(all));
    return all;
  }();
  return table;
}

}  // namespace cubist::fuzz
