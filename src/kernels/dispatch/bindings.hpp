#pragma once

// A WebGPU kernel can bind less than a buffer can hold, so calls on larger tensors run in pieces.

#include <algorithm>
#include <functional>
#include <vector>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// The most that one argument may span.
std::uint64_t binding_bytes(const Stream& stream);

template <class... Tensors>
bool exceeds_binding(const Stream& stream, const Tensors&... tensors) {
  return ((tensors.buffer().size_bytes() > binding_bytes(stream)) || ...);
}

/// Calls `each(first, count)` for two parts of an axis.
void for_halves(std::uint64_t extent,
                const std::function<void(std::uint64_t, std::uint64_t)>& each);
/// Calls `each(first, count)`, in order, for parts of some tensors of one axis and one length. Each
/// part of each fits a binding, and starts at a multiple of `step`.
void for_runs_that_fit(const Stream& stream, const std::vector<AnyTensor>& tensors,
                       std::uint64_t step,
                       const std::function<void(std::uint64_t, std::uint64_t)>& each);
/// The axis that spans the most memory.
int widest_axis(const AnyTensor& tensor);

/// A tensor of a call.
struct Piecewise {
  AnyTensor tensor;
  unsigned axes;  ///< A bit for each along which it is cut, together with the others that have it.
  bool is_output = false;
};
constexpr unsigned first_axes_bits(int count) { return (1U << count) - 1; }

/// Calls `run(tensors, origin)` for pieces that each fit a binding. The first axes are cut first.
/// A piece that is only too scattered goes through a dense copy.
void in_pieces(const Stream& stream, const std::vector<Piecewise>& tensors,
               const std::function<void(const std::vector<AnyTensor>&, const Dimensions&)>& run);

/// The same for tensors that have the same rows along their last axis. The first `outputs` are
/// written.
template <class Run>
void for_rows_in_pieces(const Stream& stream, const std::vector<AnyTensor>& tensors,
                        std::size_t outputs, const Run& run) {
  if (std::ranges::none_of(tensors,
                           [&](const AnyTensor& each) { return exceeds_binding(stream, each); }))
    return run(tensors);
  std::vector<Piecewise> all;
  for (const AnyTensor& each : tensors)
    all.push_back({each, first_axes_bits(each.rank() - 1), all.size() < outputs});
  in_pieces(stream, all, [&](const std::vector<AnyTensor>& pieces, const Dimensions& /*origin*/) {
    run(pieces);
  });
}

}  // namespace cubist::kernels
