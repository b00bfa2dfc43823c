// Misaligned rows are out of phase with the broadcast row, and scalar loads are slow. Many such
// rows are worth a copy of it at each alignment. Those are read in half vectors, because twice as
// many copies would not stay in the L1 cache.

#include "kernels/normalize/broadcast_row.hpp"

#include "cubist/kernels/map.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {

BroadcastRow BroadcastRow::of(const Stream& stream, const Plan& plan, const AnyTensor& broadcast) {
  constexpr std::uint64_t many_rows = 32;
  constexpr std::uint64_t many_elements = 1 << 18;
  const int phases = plan.tiling.cut.width / 2;
  if (!plan.tiling.cut.ragged || phases < 2 || plan.rows < many_rows ||
      broadcast.size() < many_elements) {
    return {plan.source(broadcast), 0};
  }
  const std::uint64_t length = last_extent(broadcast);
  const std::uint64_t pitch = ((divide_up(length, phases) + 1) * phases) - 1;
  const AnyTensor copies(stream.empty(broadcast.element_type(), phases * pitch), {phases, length},
                         {pitch, 1});
  copy(stream, {broadcast.buffer(), {length}, {last_stride(broadcast)}}, copies);
  return {Source::of(copies, {phases, true}, copies), phases};
}

Numbers BroadcastRow::load(const Task& task, const Piece& piece) const {
  if (*phases == 0) return source.load(task.row, piece);
  const Coordinates copy{task.head % phases};
  if (piece.width == 1) return source.load(copy, piece);
  std::vector<Number> lanes;
  for (int half = 0; half < 2; ++half) {
    const Numbers values =
        source.load(copy, {piece.start, piece.slot * 2 + half, phases, piece.present});
    for (int lane = 0; lane < *phases; ++lane) lanes.push_back(values[lane]);
  }
  return join(lanes);
}

}  // namespace cubist::kernels
