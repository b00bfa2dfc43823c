// An epilogue through `stmatrix` and TMA stores. Each plane stages its own rows of the accumulator
// in shared memory and stores them by itself, so planes never wait for each other.

#include "cubist/kernels/box_writer.hpp"

#include <string>

namespace cubist::kernels {
namespace {

constexpr int swizzle_bytes = 128;  // TMA's widest, and so the length of a staged row
constexpr int planes_in_warpgroup = 4;
constexpr int plane_rows = 16;  // of a wgmma accumulator

}  // namespace

BoxWriter::BoxWriter(const BoxWriterOptions& options, const Index& warpgroup, Location where)
    : buffers_(options.buffers),
      columns_(swizzle_bytes / static_cast<int>(options.element.bytes())),
      tiles_(options.warpgroups * options.buffers,
             {options.element, planes_in_warpgroup * plane_rows, columns_}, where),
      first_(warpgroup * options.buffers) {
  if (options.warpgroups < 1 || options.buffers < 1 || options.buffers > 64) {
    detail::reject(where, "a BoxWriter has 1 to 64 buffers for each of its warpgroups, not " +
                              std::to_string(options.buffers) + " for each of " +
                              std::to_string(options.warpgroups));
  }
}

void BoxWriter::write(const Tensor<Number>& to, Coordinates corner,
                      const WarpgroupMatrix<Number>& strip) {
  if (corner.size() < 2) {
    detail::reject({}, "a BoxWriter's corner needs a row and a column, but has " +
                           std::to_string(corner.size()) + " coordinates");
    return;
  }
  const SharedTile tile = tiles_[first_ + next_];
  next_ = (next_ + 1) % buffers_;
  const Bool sends = unit_pos_plane() == 0;
  if_ (sends) wait_box_reads(buffers_ - 1);
  sync_plane();
  strip.store(tile);
  fence_async();
  sync_plane();
  if_ (sends) {
    const Index own_rows = plane_pos() % planes_in_warpgroup * plane_rows;
    corner[corner.size() - 2] += own_rows;
    store_box(to, corner, tile.rows(own_rows, plane_rows));
    commit_box_stores();
  }
}

void BoxWriter::finish() {
  if_ (unit_pos_plane() == 0) wait_box_reads();
}

}  // namespace cubist::kernels
