#include "cubist/kernels/box_writer.hpp"

namespace cubist::kernels {

BoxWriter::BoxWriter(const BoxWriterOptions& options, const Index& warpgroup, Location where)
    : buffers_(options.buffers),
      columns_(128 / static_cast<int>(options.element.bytes())),
      tiles_(options.warpgroups * options.buffers, {options.element, 64, columns_}, where),
      first_(warpgroup * options.buffers) {}

void BoxWriter::write(const Tensor<Number>& to, Coordinates corner,
                      const WarpgroupMatrix<Number>& strip) {
  const SharedTile tile = tiles_[first_ + next_];
  next_ = (next_ + 1) % buffers_;
  const Bool sends = unit_pos_plane() == 0;
  if_ (sends) wait_box_reads(buffers_ - 1);
  sync_plane();
  strip.store(tile);
  fence_async();
  sync_plane();
  if_ (sends) {
    // A plane holds 16 whole rows.
    const Index own_rows = plane_pos() % 4 * 16;
    corner[corner.size() - 2] += own_rows;
    store_box(to, corner, tile.rows(own_rows, 16));
    commit_box_stores();
  }
}

void BoxWriter::finish() {
  if_ (unit_pos_plane() == 0) wait_box_reads();
}

}  // namespace cubist::kernels
