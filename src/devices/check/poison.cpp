#include "devices/check/poison.hpp"

#include <algorithm>
#include <utility>

namespace cubist::check {

PoisonTracker::PoisonTracker(const Program& program, std::span<const ir::Bits> registers,
                             const Ordering& ordering, Reporter& reporter)
    : program_(program),
      registers_(registers.data()),
      ordering_(ordering),
      reporter_(reporter),
      marks_(registers.size()) {}

PoisonTracker::Mark& PoisonTracker::mark(Register value, unsigned unit, std::size_t lane) {
  return value.is_uniform ? of_uniforms_ : marks_[&plane_->view(value)(unit, lane) - registers_];
}

PoisonTracker::Mark PoisonTracker::any_lane(Register value, unsigned unit) {
  Mark found = 0;
  for (std::size_t lane = 0; lane < value.lanes; ++lane)
    found = std::max(found, mark(value, unit, lane));
  return found;
}

void PoisonTracker::fill(Register value, unsigned unit, Mark with) {
  std::fill_n(&mark(value, unit), value.lanes, with);
}

void PoisonTracker::use(Register value, UnitSet units) {
  for (const unsigned unit : units) {
    if (const Mark found = any_lane(value, unit); found != 0)
      reporter_.not_finite(ordering_.stamp(plane_->first_unit + unit, found - 1));
  }
}

template <class Other>
void PoisonTracker::step(const Other& other) {
  if constexpr (requires { other.result; }) {
    for (const unsigned unit : plane_->active) fill(other.result, unit, 0);
  }
}

void PoisonTracker::step(const Poison& poison) {
  for (const unsigned unit : plane_->active) {
    for (std::size_t lane = 0; lane < poison.value.lanes; ++lane) {
      Mark& held = mark(poison.value, unit, lane);
      if (held == 0 && plane_->view(poison.condition)(unit, lane) != 0) held = poison.line + 1;
    }
  }
}

void PoisonTracker::step(const Compute& compute) {
  for (const unsigned unit : plane_->active) {
    for (std::size_t lane = 0; lane < compute.result.lanes; ++lane) {
      const auto of = [&](std::size_t k) { return mark(compute.operands[k], unit, lane); };
      Mark found = std::max({of(0), of(1), of(2)});
      if (compute.selects)
        found = std::max(of(0), of(plane_->view(compute.operands[0])(unit, lane) != 0 ? 1 : 2));
      mark(compute.result, unit, lane) = found;
    }
  }
}

void PoisonTracker::step(const Extract& extract) {
  for (const unsigned unit : plane_->active) {
    const ir::Bits lane = plane_->view(extract.index)(unit);
    fill(extract.result, unit, lane < extract.vector.lanes ? mark(extract.vector, unit, lane) : 0);
  }
}

void PoisonTracker::step(const Insert& insert) {
  for (const unsigned unit : plane_->active) {
    const ir::Bits written = plane_->view(insert.index)(unit);
    for (std::size_t lane = 0; lane < insert.result.lanes; ++lane)
      mark(insert.result, unit, lane) =
          mark(lane == written ? insert.value : insert.vector, unit, lane);
  }
}

void PoisonTracker::step(const Repack& repack) {
  for (const unsigned unit : plane_->active)
    fill(repack.result, unit, any_lane(repack.value, unit));
}

void PoisonTracker::step(const Shuffle& shuffle) {
  for (const unsigned unit : plane_->active) {
    const ir::Bits source = plane_->view(shuffle.source)(unit);
    fill(shuffle.result, unit, mark(shuffle.value, plane_->active.has(source) ? source : unit));
  }
}

void PoisonTracker::step(const CombinePlane& combine) {
  Mark so_far = 0;
  for (const unsigned unit : plane_->active) {
    const Mark before = std::exchange(so_far, std::max(so_far, mark(combine.value, unit)));
    fill(combine.result, unit, combine.exclusive_start ? before : so_far);
  }
  if (combine.is_scan) return;
  for (const unsigned unit : plane_->active) fill(combine.result, unit, so_far);
}

void PoisonTracker::step(const Store& store) { use(store.value, plane_->where(store.place.guard)); }

void PoisonTracker::step(const Atomic& atomic) {
  use(atomic.value, plane_->where(atomic.place.guard));
  step<Atomic>(atomic);
}

void PoisonTracker::step(const Async& async) {
  const auto* remote = std::get_if<AccessRemote>(&program_.async_steps[async.step]);
  if (remote == nullptr) return;
  if (remote->stores) return use(remote->value, plane_->where(remote->place.guard));
  for (const unsigned unit : plane_->active) fill(remote->value, unit, 0);
}

void PoisonTracker::follow(const Instruction& instruction, const Plane& plane) {
  plane_ = &plane;
  std::visit([&](const auto& known) { step(known); }, instruction);
}

}  // namespace cubist::check
