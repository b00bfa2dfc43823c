#include "devices/check/engines.hpp"

#include <algorithm>
#include <string>
#include <type_traits>

#include "hal/box_tensor.hpp"

namespace cubist::check {
namespace {

constexpr std::size_t barrier_bytes = 8;
constexpr std::int64_t max_awaited_bytes = (1 << 20) - 1;

}  // namespace

void Engines::Gate::end_phase_if_complete() {
  if (arrived < arrivals || bytes != 0) return;
  arrived -= arrivals;
  ++phase;
  released = gathered;
}

Engines::Engines(const Program& program, const hal::Dispatch& dispatch, Ordering& ordering,
                 WatchedMemory& memory, Reporter& reporter)
    : program_(program),
      dispatch_(dispatch),
      ordering_(ordering),
      memory_(memory),
      reporter_(reporter) {
  // As on a GPU, these errors stop the launch before it changes anything.
  hal::require_whole_clusters(program.cluster_size, dispatch.cubes, program.signature.name);
  for (const AsyncStep& step : program.async_steps) {
    if (const auto* copy = std::get_if<CopyBox>(&step)) {
      hal::axes_of(copy->tensor, dispatch, program.signature.name);
    }
  }
}

void Engines::start_next_cluster() {
  barriers_.clear();
  named_barriers_.clear();
  cluster_barrier_ = {};
  groups_.clear();
  planes_.clear();
  spare_registers_.clear();
  visitors_.clear();
}

bool Engines::run(const AsyncStep& step, Plane& plane) {
  plane_ = &plane;
  return std::visit(
      [&](const auto& known) {
        if constexpr (std::is_void_v<decltype(execute(known))>) {
          execute(known);
          return true;
        } else {
          return execute(known);
        }
      },
      step);
}

void Engines::note_registers(const Plane& plane, ArrayId array, bool writes, Line line) {
  for (const Product& product : planes_[plane.first_unit].products) {
    if (array != product.step->sums && !(writes && array == product.step->a.array)) continue;
    reporter_.registers_in_use(ordering_.stamp(plane.first_unit + plane.active.front(), line),
                               product.step->a.line, writes);
  }
}

void Engines::report_deadlock(const AsyncStep& step, const Plane& plane) {
  const unsigned unit = plane.active.front();
  const auto report = [&](Line line, const std::string& what) {
    reporter_.deadlock(ordering_.stamp(plane.first_unit + unit, line), what);
  };
  if (const auto* wait = std::get_if<AwaitPhase>(&step)) {
    const ArrayElement element{wait->barrier.array, plane.index(wait->barrier.index, unit),
                               plane.rank()};
    const Gate& barrier = barriers_[memory_.locate(element, barrier_bytes, {})];
    report(wait->barrier.line,
           "phase " + std::to_string(barrier.phase) + " of barrier " +
               std::to_string(element.index) + ", which has " + std::to_string(barrier.arrived) +
               " of " + std::to_string(barrier.arrivals) + " arrivals, and " +
               std::to_string(barrier.bytes) + " more bytes announced than loaded");
  } else if (const auto* gather = std::get_if<Gather>(&step)) {
    report(gather->line, std::to_string(gather->units) + " units at this barrier");
  } else {
    report(std::get<SetRegisters>(step).line, "registers that no other warpgroup hands back");
  }
}

void Engines::end_cluster() {
  const unsigned units = program_.signature.units.volume();
  for (const auto& [key, visit] : visitors_) {
    const unsigned first = Actor::first_unit_of(key.first);
    const bool is_awaited = llvm::any_of(llvm::seq(first, first + units), [&](unsigned unit) {
      return ordering_.precedes(visit, unit, ir::Space::shared);
    });
    if (!is_awaited) reporter_.outlives_cube(visit, key.first);
  }
}

ArrayElement Engines::element_of(const Place& place, unsigned unit, unsigned rank) const {
  return {place.array, plane_->index(place.index, unit), rank};
}

std::byte* Engines::access(ArrayElement element, std::size_t bytes, AccessKind kind, Stamp stamp,
                           unsigned unit) {
  std::byte* address = memory_.locate(element, bytes, stamp);
  if (address == nullptr) return nullptr;
  const Actor::Kind maker = Actor::kind_of(stamp.unit);
  // A TMA box may include elements that nothing has written, and that nothing will use.
  const bool uses_value = kind != AccessKind::write && maker != Actor::Kind::box_load &&
                          maker != Actor::Kind::box_store;
  memory_.note(element, bytes, {kind, stamp, actor(unit)}, uses_value);
  // The hardware itself waits for a unit's copies before the unit ends.
  const bool is_own = maker <= Actor::Kind::copy && element.rank == plane_->rank();
  if (!is_own && program_.arrays[element.array].space == ir::Space::shared) {
    visitors_[{element.rank, static_cast<unsigned>(stamp.unit)}] = stamp;
  }
  return address;
}

// Groups

void Engines::execute(const CopyAsync& step) {
  const UnitSet reading = plane_->where(step.from.guard);
  for (const unsigned unit : plane_->where(step.to.guard)) {
    const Stamp engine = ordering_.stamp(Actor::of(Actor::Kind::copy, actor(unit)), step.to.line);
    const std::byte* from = reading.has(unit) ? access(element_of(step.from, unit, 0), step.bytes,
                                                       AccessKind::read, engine, unit)
                                              : nullptr;
    std::byte* to = access(element_of(step.to, unit, plane_->rank()), step.bytes, AccessKind::write,
                           engine, unit);
    if (to == nullptr) continue;
    if (from != nullptr) {
      std::copy_n(from, step.bytes, to);
    } else {
      std::fill_n(to, step.bytes, std::byte{0});
    }
  }
}

void Engines::execute(const Commit& step) {
  for (const unsigned unit : plane_->active) {
    Groups& groups = groups_[actor(unit)];
    const auto of = [&](ir::Pending kind) -> auto& {
      return groups[static_cast<std::size_t>(kind)];
    };
    if (step.kind == ir::Pending::copies) {
      of(step.kind).push_back(ordering_.publish(Actor::of(Actor::Kind::copy, actor(unit))));
      continue;
    }
    const Knowledge stores = ordering_.publish(Actor::of(Actor::Kind::box_store, actor(unit)));
    of(ir::Pending::box_reads).push_back({.shared = stores.shared});
    of(ir::Pending::box_writes).push_back(stores);
  }
}

void Engines::execute(const WaitForGroups& step) {
  if (step.kind == ir::Pending::products) {
    auto& products = planes_[plane_->first_unit].products;
    for (; products.size() > step.pending; products.pop_front()) {
      for (const unsigned unit : plane_->active)
        ordering_.learn(actor(unit), products.front().reads);
    }
    return;
  }
  for (const unsigned unit : plane_->active) {
    auto& groups = groups_[actor(unit)][static_cast<std::size_t>(step.kind)];
    for (; groups.size() > step.pending; groups.pop_front()) {
      ordering_.learn(actor(unit), groups.front());
    }
  }
}

void Engines::execute(const AsyncFence& /*step*/) {
  for (const unsigned unit : plane_->active) ordering_.fence_async(actor(unit));
}

// Barriers

void Engines::execute(const InitBarriers& step) {
  if (plane_->first_unit != Actor::first_unit_of(plane_->rank())) return;
  for (unsigned k = 0; k < step.count; ++k) {
    const std::byte* address = access({step.array, k, plane_->rank()}, barrier_bytes,
                                      AccessKind::write, ordering_.stamp(actor(0), step.line), 0);
    const auto number = static_cast<unsigned>(barriers_.size());
    barriers_[address] = {.arrivals = step.arrivals, .number = number};
  }
}

Engines::Gate* Engines::barrier_at(ArrayElement element, AccessKind kind, unsigned unit,
                                   Line line) {
  const auto found = barriers_.find(
      access(element, barrier_bytes, kind, ordering_.stamp(actor(unit), line), unit));
  return found != barriers_.end() ? &found->second : nullptr;
}

void Engines::execute(const Arrive& step) {
  for (const unsigned unit : plane_->where(step.barrier.guard)) {
    const unsigned rank = step.rank ? plane_->view(*step.rank)(unit) : plane_->rank();
    Gate* barrier = barrier_at(element_of(step.barrier, unit, rank), AccessKind::atomic_write, unit,
                               step.barrier.line);
    if (barrier == nullptr) continue;
    barrier->gathered.join(ordering_.publish(actor(unit)));
    if (step.bytes) barrier->bytes += plane_->index(*step.bytes, unit);
    const Stamp user = ordering_.stamp(actor(unit), step.barrier.line);
    if (barrier->bytes > max_awaited_bytes)
      reporter_.too_many_bytes(user, barrier->bytes, max_awaited_bytes);
    if (++barrier->arrived > barrier->arrivals)
      reporter_.arrives_at_full_phase(user, barrier->arrivals);
    barrier->end_phase_if_complete();
  }
}

bool Engines::execute(const AwaitPhase& step) {
  for (const unsigned unit : plane_->where(step.barrier.guard)) {
    const Gate* barrier = barrier_at(element_of(step.barrier, unit, plane_->rank()),
                                     AccessKind::atomic_read, unit, step.barrier.line);
    if (barrier == nullptr) continue;
    if (barrier->phase % 2 == plane_->view(step.parity)(unit)) return false;
    ordering_.learn(actor(unit), barrier->released);
  }
  return true;
}

bool Engines::execute(const Gather& step) {
  if (step.guard && plane_->where(*step.guard).empty()) return true;
  const unsigned first = plane_->active.front();
  Gate& gate =
      step.id ? named_barriers_[{plane_->rank(), plane_->view(*step.id)(first)}] : cluster_barrier_;
  std::optional<std::uint64_t>& awaited = planes_[plane_->first_unit].awaited_phase;
  if (!awaited) {
    if (step.waits) awaited = gate.phase;
    Knowledge known = ordering_.publish(plane_->first_unit / plane_->size, plane_->active);
    if (step.id) known.global = {};
    gate.gathered.join(known);
    gate.arrivals = step.units;
    gate.arrived += plane_->active.size();
    gate.end_phase_if_complete();
    if (!step.waits) return true;
  }
  if (gate.phase == awaited) return false;
  awaited.reset();
  for (const unsigned unit : plane_->active) ordering_.learn(actor(unit), gate.released);
  return true;
}

bool Engines::execute(const SetRegisters& step) {
  unsigned& held = planes_[plane_->first_unit].registers;
  std::int64_t& spare = spare_registers_[plane_->rank()];
  const std::int64_t taken =
      std::int64_t{step.count} - (held != 0 ? held : program_.initial_registers);
  if (taken > spare) return false;
  spare -= taken;
  held = step.count;
  return true;
}

void Engines::execute(const AccessRemote& step) {
  const View value = plane_->view(step.value);
  const UnitSet reaching = plane_->where(step.place.guard);
  for (const unsigned unit : plane_->active) {
    const Stamp user = ordering_.stamp(actor(unit), step.place.line);
    if (cluster_barrier_.phase == 0) reporter_.cube_may_not_have_started(user);
    std::byte* address =
        reaching.has(unit) ? access(element_of(step.place, unit, plane_->view(step.rank)(unit)),
                                    step.value.bytes(),
                                    step.stores ? AccessKind::write : AccessKind::read, user, unit)
                           : nullptr;
    if (step.stores) {
      if (address != nullptr) pack(&value(unit), step.value, address);
    } else if (address != nullptr) {
      unpack(address, step.value, &value(unit));
    } else {
      std::fill_n(&value(unit), step.value.lanes, 0);
    }
  }
}

}  // namespace cubist::check
