#include "backends/check/ordering.hpp"

#include <algorithm>

#include "cubist/error.hpp"

namespace cubist::check {
namespace {

using ir::Order;
using ir::SyncScope;

// A party is one of a cube's units, one of its planes, or all of it.
constexpr unsigned first_plane = 1U << Stamp::unit_bits;
constexpr unsigned whole_cube = (2 * first_plane) - 1;

std::uint64_t party_in(std::uint64_t cube, unsigned party) {
  return (cube * (whole_cube + 1)) + party;
}

bool acquires(Order order) { return order != Order::relaxed && order != Order::release; }
bool releases(Order order) { return order != Order::relaxed && order != Order::acquire; }

}  // namespace

void Ordering::Knowledge::join(const Knowledge& other) {
  shared.join(other.shared);
  global.join(other.global);
}

void Ordering::Message::join(const Message& other, SyncScope scope) {
  to_cube.join(other.to_cube);
  if (scope == SyncScope::device) to_device.join(other.to_device);
}

Ordering::Ordering(unsigned units, unsigned plane_size) : plane_size_(plane_size), units_(units) {}

void Ordering::tick() {
  if (++now_ >> Stamp::time_bits == 0) return;
  throw Error(ErrorKind::limit_exceeded,
              "check follows at most 2^34 cubes, barriers and releases in one launch");
}

void Ordering::start_next_cube() {
  tick();
  cube_starts_.push_back(now_);
  if (std::exchange(has_synchronised_, false)) std::ranges::fill(units_, UnitState{});
}

std::uint64_t Ordering::cube_of(Stamp access) const {
  const Time time = access.time;
  if (time >= cube_starts_.back()) return cube_starts_.size() - 1;
  return std::ranges::upper_bound(cube_starts_, time) - cube_starts_.begin() - 1;
}

Distance Ordering::distance(Stamp earlier, unsigned unit) const {
  if (earlier.time < cube_starts_.back()) return Distance::grid;
  if (earlier.unit == unit) return Distance::unit;
  return (earlier.unit ^ unit) < plane_size_ ? Distance::plane : Distance::cube;
}

bool Ordering::is_known(Stamp earlier, unsigned unit, ir::Space space) const {
  if (!has_synchronised_) return false;
  const Knowledge& known = units_[unit].known;
  const Clock& clock = space == ir::Space::shared ? known.shared : known.global;
  const std::uint64_t cube = cube_of(earlier);
  const auto covers = [&](unsigned party) {
    return clock.of(party_in(cube, party)) >= earlier.time;
  };
  return covers(whole_cube) || covers(first_plane + (earlier.unit / plane_size_)) ||
         covers(earlier.unit);
}

Clock Ordering::until_now(unsigned party) const {
  return {party_in(cube_starts_.size() - 1, party), now_};
}

void Ordering::sync_cube(bool orders_buffers) {
  const auto share = [&](Clock Knowledge::* space) {
    Clock all;
    for (const UnitState& unit : units_) all.join(unit.known.*space);
    all.join(until_now(whole_cube));
    for (UnitState& unit : units_) unit.known.*space = all;
  };
  share(&Knowledge::shared);
  if (orders_buffers) share(&Knowledge::global);
  has_synchronised_ = true;
  tick();
}

void Ordering::sync_plane(unsigned plane, UnitSet present) {
  const unsigned first = plane * plane_size_;
  Clock own;
  if (present.size() == std::min<std::size_t>(plane_size_, units_.size() - first)) {
    own = until_now(first_plane + plane);
  } else {
    for (const unsigned unit : present) own.join(until_now(first + unit));
  }
  Knowledge all;
  for (const unsigned unit : present) all.join(units_[first + unit].known);
  all.join({own, own});
  for (const unsigned unit : present) units_[first + unit].known = all;
  has_synchronised_ = true;
  tick();
}

Ordering::Message Ordering::release(unsigned unit) {
  Knowledge known = units_[unit].known;
  const Clock own = until_now(unit);
  known.join({own, own});
  has_released_ = true;
  tick();
  return {known, known.global};
}

void Ordering::acquire(unsigned unit, const Message& message, SyncScope scope) {
  Knowledge& known = units_[unit].known;
  known.join(message.to_cube);
  if (scope == SyncScope::device) known.global.join(message.to_device);
}

void Ordering::fence(unsigned unit, Order order, SyncScope scope) {
  has_synchronised_ = true;
  if (acquires(order)) acquire(unit, units_[unit].observed, scope);
  if (releases(order)) units_[unit].fenced.join(release(unit), scope);
}

Ordering::Message& Ordering::message_at(const void* address) {
  has_synchronised_ = true;
  Mailbox& mailbox = mailboxes_[address];
  if (std::exchange(mailbox.cube_start, cube_starts_.back()) != cube_starts_.back()) {
    mailbox.message.to_cube = {};
  }
  return mailbox.message;
}

void Ordering::atomic_read(unsigned unit, const AtomicEvent& event) {
  if (!has_released_) return;
  const Message& message = message_at(event.address);
  if (acquires(event.order)) {
    acquire(unit, message, event.scope);
  } else {
    units_[unit].observed.join(message, event.scope);
  }
}

void Ordering::atomic_write(unsigned unit, const AtomicEvent& event, bool has_read) {
  if (!has_released_ && !releases(event.order)) return;
  Message& message = message_at(event.address);
  if (!has_read) message = {};  // only a read-modify-write continues a release sequence
  message.join(releases(event.order) ? release(unit) : units_[unit].fenced,
               event.space == ir::Space::shared ? SyncScope::cube : event.scope);
}

}  // namespace cubist::check
