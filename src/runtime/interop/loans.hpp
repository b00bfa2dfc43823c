#pragma once

// Another library's tensors, for one launch on that library's stream. Adopting them anew each time
// would cost several times as much as the launch.

#include <dlpack/dlpack.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cubist/export.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::runtime {

/// A `DLTensor` that holds its own shape and strides, which are 0 past its rank.
struct TensorDescription {
  std::byte* first = nullptr;
  DLDevice device{};
  DLDataType type{};
  std::int32_t rank = 0;
  std::array<std::int64_t, max_rank> shape{};
  std::array<std::int64_t, max_rank> strides{};

  bool operator==(const TensorDescription& other) const {
    static_assert(std::has_unique_object_representations_v<TensorDescription>);
    return std::memcmp(this, &other, sizeof other) == 0;
  }
  /// Its high bits are the best mixed.
  [[nodiscard]] std::uint64_t hash(std::uint64_t seed = 0) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return golden_ratio * (seed + reinterpret_cast<std::uintptr_t>(first) + (3 * shape[0]) +
                           (5 * strides[0]) + rank);
  }

  /// It points into this one.
  [[nodiscard]] DLTensor view() const {
    return {first,
            device,
            rank,
            type,
            const_cast<std::int64_t*>(shape.data()),
            const_cast<std::int64_t*>(strides.data()),
            0};
  }
};

/// The tensor, for commands on this stream alone, which must not be capturing. Its library must
/// free the memory in that stream's order. The result lasts until this thread's next call. It is
/// null if other buffers know the addresses, since only `from_dlpack` orders with their uses.
CUBIST_API const AnyTensor* borrow_tensor(const Stream& stream, const TensorDescription& tensor);

/// Whether a tensor that was borrowed at these addresses may be used again in the same way.
CUBIST_API bool may_borrow(const Stream& stream, const std::byte* first, std::size_t bytes);

/// Whether `Graph::capture` is capturing the stream, as opposed to the library that owns it.
CUBIST_API bool has_own_capture(const Stream& stream);

/// Gives back the adopted memory that finished work and dropped graphs held. One who keeps an
/// adopted stream calls it now and then, since the program may never wait through Cubist.
CUBIST_API void give_back_finished(const Stream& stream);

}  // namespace cubist::runtime
