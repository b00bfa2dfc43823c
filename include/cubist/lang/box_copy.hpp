#pragma once

/// @file
/// TMA (`cp.async.bulk.tensor`): one unit has the Tensor Memory Accelerator copy a box between a
/// tensor and shared memory. The launch builds the tensor maps. The box may hang over the tensor's
/// edges: there a load gives 0 and a store is dropped. Needs `Support::box_copies`.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "cubist/lang/barriers.hpp"
#include "cubist/lang/copy_async.hpp"
#include "cubist/lang/shared_tile.hpp"
#include "cubist/lang/tensor.hpp"

namespace cubist {

/// Whether TMA can load from this tensor. It has 1 to 5 axes and is not empty; its last stride is
/// 1; and its start and its other strides are multiples of 16 bytes. A launch with another throws.
CUBIST_API bool takes_box_loads(const AnyTensor& tensor);
/// Whether TMA can store to it: as `takes_box_loads`, and the last axis fills a multiple of 16
/// bytes.
CUBIST_API bool takes_box_stores(const AnyTensor& tensor);

/// Shared memory that holds a box row-major, with no swizzle, as TMA's destination or source.
/// `SharedTile` is the swizzled kind.
class DenseBox {
 public:
  /// `memory` starts at a multiple of 128 bytes in its array. `shape` has the tensor's rank and
  /// extents up to 256, of which the last fills a multiple of 16 bytes.
  template <class T>
  DenseBox(const Slice<T>& memory, const Dimensions& shape)
      : handle_(detail::Access::handle(memory)), shape_(shape) {}

  /// The box's extents, in elements.
  [[nodiscard]] const Dimensions& shape() const { return shape_; }

 private:
  friend detail::Access;

  detail::Handle handle_;
  Dimensions shape_;
};

/// For `load_box`.
struct BoxLoadOptions {
  /// TMA multicast: a bit for each cube of the cluster that gets the box. Each gets it at the same
  /// place in its own shared memory, and has the bytes counted by its own mbarrier.
  std::optional<U32> multicast{};
};

namespace detail {

/// What TMA needs and a tensor lacks; null if there is nothing.
CUBIST_API const char* unmet_box_need(std::span<const std::uint64_t> extents,
                                      std::span<const std::uint64_t> strides,
                                      std::size_t element_bytes, std::size_t start_bytes,
                                      bool stores);

struct BoxPlace {
  template <class T>
  BoxPlace(const Tensor<T>& tensor, const At& at)
      : buffer(Access::handle(tensor.data())), extents(tensor.shape()), corner(at) {
    for (int axis = 0; axis < tensor.rank(); ++axis) strides.push_back(tensor.stride(axis));
  }
  BoxPlace(Handle memory, const Coordinates& shape, const Coordinates& steps, const At& at)
      : buffer(memory), extents(shape), strides(steps), corner(at) {}

  Handle buffer;
  Coordinates extents;
  Coordinates strides;
  const At& corner;
};

/// Without a barrier, these store.
CUBIST_API void copy_box(const DenseBox& box, const BoxPlace& place,
                         const TransactionBarrier* barrier, const BoxLoadOptions& options);
CUBIST_API void copy_box(const SharedTile& tile, const BoxPlace& place,
                         const TransactionBarrier* barrier, const BoxLoadOptions& options);

template <class T>
concept BoxHolder = std::is_same_v<T, SharedTile> || std::is_same_v<T, DenseBox>;

}  // namespace detail

/// Starts a TMA load into a `SharedTile` or a `DenseBox`. The box's first element is at `corner`,
/// which may be negative, and along the last axis is at a multiple of 16 bytes. A tile, of at most
/// 256 rows, takes the last two axes. The mbarrier counts the whole box's bytes as they land.
template <detail::BoxHolder Box, class T>
void load_box(const Box& to, const Tensor<T>& from, const detail::At& corner,
              const TransactionBarrier& barrier, const BoxLoadOptions& options = {}) {
  detail::copy_box(to, {from, corner}, &barrier, options);
}

/// Starts a TMA store of a box, whose corner is not negative. The units that wrote it call
/// `fence_async()` before the barrier in between.
template <class T, detail::BoxHolder Box>
void store_box(const Tensor<T>& to, const detail::At& corner, const Box& from) {
  static_assert(!std::is_const_v<T>, "a box cannot be stored in a Tensor<const T>");
  detail::copy_box(from, {to, corner}, nullptr, {});
}

/// `cp.async.bulk.commit_group`: groups the TMA stores that this unit has started since the last
/// call.
inline void commit_box_stores(Location where = Location::current()) {
  detail::commit(detail::Pending::box_reads, where);
}

/// `cp.async.bulk.wait_group.read`: waits until all of this unit's groups but the latest `pending`
/// have read their shared memory. It must not be written before that, nor may the cube end.
inline void wait_box_reads(int pending = 0, Location where = Location::current()) {
  detail::wait(detail::Pending::box_reads, pending, where);
}

/// `cp.async.bulk.wait_group`: waits until those groups have also written the tensor.
inline void wait_box_writes(int pending = 0, Location where = Location::current()) {
  detail::wait(detail::Pending::box_writes, pending, where);
}

/// `fence.proxy.async`: makes the stores to shared memory that this unit has seen visible to later
/// TMA stores and wgmma, which read through the async proxy.
inline void fence_async(Location where = Location::current()) {
  detail::record(detail::Op::async_fence, {}, {}, 0, where);
}

}  // namespace cubist
