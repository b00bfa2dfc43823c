// The mbarriers of a producer-consumer pipeline. Each stage has a *full* barrier, which counts the
// bytes of its TMA loads, and a *free* one, at which each consumer plane arrives. A cursor's lap
// round the ring is the phase that it waits for.

#include "cubist/kernels/stage_ring.hpp"

namespace cubist::kernels {

StageRing::StageRing(const StageRingOptions& options, Location where)
    : options_(options),
      full_(options.stages, 1, where),
      free_(options.stages, options.consumers * (options.cluster ? options.cluster->size() : 1),
            where) {}

void StageRing::advance(Cursor& cursor) const {
  const Bool wraps = cursor.stage == options_.stages - 1;
  cursor.stage = select(wraps, 0, cursor.stage + 1);
  cursor.lap += cast<U32>(wraps);
}

void StageRing::skip(Cursor& cursor, const Index& count) const {
  const Index unwrapped = cursor.stage + count;
  cursor.stage = unwrapped % options_.stages;
  cursor.lap += cast<U32>(unwrapped / options_.stages);
}

TransactionBarrier StageRing::fill(const Cursor& cursor, std::size_t bytes) const {
  free_[cursor.stage].wait(cursor.lap - 1);
  const TransactionBarrier barrier = full_[cursor.stage];
  barrier.arrive_expecting(bytes);
  return barrier;
}

void StageRing::drain(Cursor cursor) const {
  for (int stage = 0; stage < options_.stages; ++stage) {
    free_[cursor.stage].wait(cursor.lap - 1);
    advance(cursor);
  }
}

void StageRing::wait(const Cursor& cursor) const { full_[cursor.stage].wait(cursor.lap); }

void StageRing::release(const Index& stage) const {
  const Index unit = unit_pos_plane();
  if (options_.cluster) {
    if_ (unit < options_.cluster->size()) options_.cluster->arrive(free_[stage], unit);
  } else {
    if_ (unit == 0) free_[stage].arrive();
  }
}

}  // namespace cubist::kernels
