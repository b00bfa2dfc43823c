#pragma once

/// @file
/// Block-wide reductions and scans, like `cub::BlockReduce` and `cub::BlockScan`, for use inside
/// kernels.
///
/// A value is a device number, a vector, or a struct or array of them. `combine` takes two and
/// gives one. It must be associative, and need not be commutative: units keep their order. Every
/// unit of the cube must make the call, which may be in a loop. Results are deterministic.

#include <cstddef>
#include <vector>

#include "cubist/detail/aggregate.hpp"
#include "cubist/lang/vec.hpp"

namespace cubist::kernels {

/// For `cube_reduce`, `cube_scan` and their kin.
struct CubeOptions {
  /// Each run of this many units works by itself; 0 stands for the whole cube.
  /// It must divide the number of units.
  int group = 0;
};

/// What a scan gives each unit.
template <class T>
struct Scanned {
  T inclusive;  ///< Over this unit and those before it.
  T exclusive;  ///< Over the units before this one; the identity for the first.
  T total;      ///< Over all of them.
};

}  // namespace cubist::kernels

namespace cubist::detail {

/// The device values in a struct, each with its own type.
using Parts = std::vector<Vec<Number>>;

struct PartsCombiner {
  Parts (*run)(const void* context, const Parts& a, const Parts& b);
  const void* context;

  Parts operator()(const Parts& a, const Parts& b) const { return run(context, a, b); }
};

CUBIST_API Parts reduce_parts(const Parts& value, PartsCombiner combine, int group, Location where);
CUBIST_API kernels::Scanned<Parts> scan_parts(const Parts& value, const Parts& identity,
                                              PartsCombiner combine, int group, Location where);

struct GatherParts {
  Parts parts;

  void shape(std::size_t /*shape*/) {}
  template <class V>
  void leaf(const V& value) {
    static_assert(InFamily<V, Family::number>,
                  "a cube combines device numbers, and structs or arrays of them");
    parts.push_back(Access::wrap<Vec<Number>>(make(value.type(), operand(value, {}))));
  }
};

struct AssignParts {
  const Vec<Number>* next;

  void shape(std::size_t /*shape*/) {}
  template <class V>
  void leaf(V& value) {
    assign(Access::handle(value), operand(*next++, {}));
  }
};

template <class T>
Parts to_parts(const T& value) {
  GatherParts visitor;
  walk(value, visitor);
  return std::move(visitor.parts);
}

template <class T>
T from_parts(T model, const Parts& parts) {
  AssignParts visitor{parts.data()};
  walk(model, visitor);
  return model;
}

/// A function on values like `model`, as one on their parts.
template <class T, class Combine>
struct OnParts {
  const T& model;
  const Combine& combine;

  operator PartsCombiner() const { return {run, this}; }
  static Parts run(const void* context, const Parts& a, const Parts& b) {
    const auto& [model, combine] = *static_cast<const OnParts*>(context);
    return to_parts<T>(combine(from_parts(model, a), from_parts(model, b)));
  }
};

}  // namespace cubist::detail

namespace cubist::kernels {

/// All the units' values combined. Each unit gets the same bits.
template <class T, class Combine>
T cube_reduce(const T& value, const Combine& combine, CubeOptions options = {},
              Location where = Location::current()) {
  const detail::OnParts<T, Combine> on_parts{value, combine};
  return detail::from_parts(
      value, detail::reduce_parts(detail::to_parts(value), on_parts, options.group, where));
}

/// `cube_reduce` by addition.
template <DeviceValue V>
V cube_sum(const V& value, CubeOptions options = {}, Location where = Location::current()) {
  return cube_reduce(value, [](const V& a, const V& b) { return a + b; }, options, where);
}

/// The values combined up to each unit. Results that are not used cost nothing.
template <class T, class Combine>
Scanned<T> cube_scan(const T& value, const std::type_identity_t<T>& identity,
                     const Combine& combine, CubeOptions options = {},
                     Location where = Location::current()) {
  const detail::OnParts<T, Combine> on_parts{value, combine};
  const Scanned<detail::Parts> parts = detail::scan_parts(
      detail::to_parts(value), detail::to_parts(identity), on_parts, options.group, where);
  return {detail::from_parts(value, parts.inclusive), detail::from_parts(value, parts.exclusive),
          detail::from_parts(value, parts.total)};
}

/// `cube_scan` by addition.
template <DeviceValue V>
Scanned<V> cube_prefix_sums(const V& value, CubeOptions options = {},
                            Location where = Location::current()) {
  V zero = value;
  zero = 0;
  return cube_scan(value, zero, [](const V& a, const V& b) { return a + b; }, options, where);
}

}  // namespace cubist::kernels
