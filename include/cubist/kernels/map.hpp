#pragma once

/// @file
/// Elementwise kernels and copies, with NumPy's broadcasting.

#include <cstddef>
#include <utility>
#include <vector>

#include "cubist/lang/function.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::detail {

/// A functor of `sizeof...(Place)` values, as one of a list.
template <class Functor, std::size_t... Place>
struct OnList {
  Functor functor;

  Number operator()(const std::vector<Number>& values) const {
    return call_with_casts<Number>(functor, values[Place]...);
  }
};

template <class Functor, std::size_t... Place>
OnList<Functor, Place...> on_list(Functor functor, std::index_sequence<Place...> /*places*/) {
  return {std::move(functor)};
}

}  // namespace cubist::detail

namespace cubist::kernels {

/// `map` for a number of inputs that is known only at run time. It may be 0.
CUBIST_API void map_list(const Stream& stream, const std::vector<AnyTensor>& inputs,
                         const AnyTensor& output,
                         const Function<Number(const std::vector<Number>&)>& function);

/// A fused elementwise kernel: `map(stream, {a, b}, out, [](auto x, auto y) { return x * y; })`.
/// The inputs are broadcast to the output's shape. The functor is as for a `Function`: it gets a
/// `Number` of each input's type, or casts to the types that it names. Its result is cast to the
/// output's type.
template <std::size_t Count, class Functor>
void map(const Stream& stream, const AnyTensor (&inputs)[Count], const AnyTensor& output,
         Functor functor) {
  map_list(
      stream, {inputs, inputs + Count}, output,
      detail::on_list(detail::as_parameter(std::move(functor)), std::make_index_sequence<Count>{}));
}

/// Broadcasts to the output's shape and casts to its type. Within one type, every bit is kept.
CUBIST_API void copy(const Stream& stream, const AnyTensor& input, const AnyTensor& output);

/// Sets every element to a host number, cast to the output's type.
CUBIST_API void fill(const Stream& stream, const AnyTensor& output, const Number& value);

/// A new contiguous tensor, uninitialised.
CUBIST_API AnyTensor empty(const Stream& stream, Type type, const Dimensions& shape);

/// The input itself if it is contiguous, and else a copy that is.
CUBIST_API AnyTensor contiguous(const Stream& stream, const AnyTensor& input);

/// A contiguous copy whose axis `k` is axis `order[k]` of the input.
CUBIST_API AnyTensor permute(const Stream& stream, const AnyTensor& input,
                             const std::vector<int>& order);

/// A contiguous copy with elements of another type.
CUBIST_API AnyTensor cast(const Stream& stream, const AnyTensor& input, Type type);
/// @cond
using cubist::cast;
/// @endcond

}  // namespace cubist::kernels
