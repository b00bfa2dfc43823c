#include "devices/check/ordering.hpp"

#include <algorithm>
#include <span>

#include "cubist/error.hpp"

namespace cubist::check {
namespace {

using ir::Order;
using ir::SyncScope;

// A party is an actor, a plane or a whole cube.
constexpr unsigned first_plane = 1U << Actor::bits;
constexpr unsigned first_cube = first_plane + Actor::per_kind;

unsigned whole_cube_of(unsigned unit) { return first_cube + Actor::rank_of(unit); }

std::uint64_t party_in(std::uint64_t cluster, unsigned party) {
  return (cluster * 2 * first_plane) + party;
}

bool acquires(Order order) { return order != Order::relaxed && order != Order::release; }
bool releases(Order order) { return order != Order::relaxed && order != Order::acquire; }

}  // namespace

void Knowledge::join(const Knowledge& other) {
  shared.join(other.shared);
  global.join(other.global);
  fenced.join(other.fenced);
}

void Ordering::Message::join(const Message& other, SyncScope scope) {
  to_cube.join(other.to_cube);
  if (scope == SyncScope::device) to_device.join(other.to_device);
}

Ordering::Ordering(unsigned units, unsigned plane_size, unsigned cluster_size)
    : cube_size_(units),
      plane_size_(plane_size),
      units_(Actor::first_unit_of(cluster_size - 1) + units) {}

void Ordering::tick() {
  if (++now_ >> Stamp::time_bits == 0) return;
  throw Error(ErrorKind::limit_exceeded,
              "check follows at most 2^32 cubes, barriers and releases in one launch");
}

void Ordering::start_next_cluster() {
  tick();
  cluster_starts_.push_back(now_);
  if (std::exchange(has_synchronised_, false)) std::ranges::fill(units_, UnitState{});
}

std::uint64_t Ordering::cluster_of(Stamp access) const {
  const Time time = access.time;
  if (time >= cluster_starts_.back()) return cluster_starts_.size() - 1;
  return std::ranges::upper_bound(cluster_starts_, time) - cluster_starts_.begin() - 1;
}

Distance Ordering::distance(Stamp earlier, unsigned unit) const {
  if (earlier.time < cluster_starts_.back()) return Distance::grid;
  if (earlier.unit == unit) return Distance::unit;
  return (earlier.unit ^ unit) < plane_size_ ? Distance::plane : Distance::cube;
}

bool Ordering::is_known(Stamp earlier, unsigned unit, Clock Knowledge::* clock) const {
  if (!has_synchronised_) return false;
  const Clock& known = units_[unit].known.*clock;
  const std::uint64_t cluster = cluster_of(earlier);
  const auto covers = [&](unsigned party) {
    return known.of(party_in(cluster, party)) >= earlier.time;
  };
  if (Actor::kind_of(earlier.unit) != Actor::Kind::unit) return covers(earlier.unit);
  return covers(whole_cube_of(earlier.unit)) ||
         covers(first_plane + (earlier.unit / plane_size_)) || covers(earlier.unit);
}

bool Ordering::is_fenced(Stamp store, unsigned unit) const {
  return store.time < cluster_starts_.back() ||
         Actor::kind_of(store.unit) == Actor::Kind::box_load ||
         is_known(store, unit, &Knowledge::fenced);
}

Clock Ordering::until_now(unsigned party) const {
  return {party_in(cluster_starts_.size() - 1, party), now_};
}

Knowledge Ordering::publish(unsigned actor) {
  const Clock own = until_now(actor);
  Knowledge known{own, own};
  if (Actor::kind_of(actor) == Actor::Kind::unit) known.join(units_[actor].known);
  tick();
  return known;
}

Knowledge Ordering::publish(unsigned plane, UnitSet present) {
  const unsigned first = plane * plane_size_;
  Clock own;
  if (present.size() == std::min(plane_size_, cube_size_ - Actor::unit_in_cube(first))) {
    own = until_now(first_plane + plane);
  } else {
    for (const unsigned unit : present) own.join(until_now(first + unit));
  }
  Knowledge all;
  for (const unsigned unit : present) all.join(units_[first + unit].known);
  all.join({own, own});
  tick();
  return all;
}

void Ordering::learn(unsigned unit, const Knowledge& news) {
  units_[unit].known.join(news);
  has_synchronised_ = true;
}

void Ordering::fence_async(unsigned unit) { learn(unit, {.fenced = publish(unit).shared}); }

void Ordering::sync_cube(unsigned rank, bool orders_buffers) {
  const unsigned first = Actor::first_unit_of(rank);
  const auto cube = std::span(units_).subspan(first, cube_size_);
  const auto share = [&](Clock Knowledge::* space, const Clock& own) {
    Clock all;
    for (const UnitState& unit : cube) all.join(unit.known.*space);
    all.join(own);
    for (UnitState& unit : cube) unit.known.*space = all;
  };
  const Clock own = until_now(whole_cube_of(first));
  share(&Knowledge::shared, own);
  share(&Knowledge::fenced, {});
  if (orders_buffers) share(&Knowledge::global, own);
  has_synchronised_ = true;
  tick();
}

void Ordering::sync_plane(unsigned plane, UnitSet present) {
  const Knowledge all = publish(plane, present);
  for (const unsigned unit : present) units_[(plane * plane_size_) + unit].known = all;
  has_synchronised_ = true;
}

Ordering::Message Ordering::release(unsigned unit) {
  const Knowledge known = publish(unit);
  has_released_ = true;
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

Ordering::Message& Ordering::message_at(const void* address, unsigned unit) {
  has_synchronised_ = true;
  Mailbox& mailbox = mailboxes_[address];
  const std::uint64_t cube = party_in(cluster_starts_.size() - 1, whole_cube_of(unit));
  if (std::exchange(mailbox.cube, cube) != cube) mailbox.message.to_cube = {};
  return mailbox.message;
}

void Ordering::atomic_read(unsigned unit, const AtomicEvent& event) {
  if (!has_released_) return;
  const Message& message = message_at(event.address, unit);
  if (acquires(event.order)) {
    acquire(unit, message, event.scope);
  } else {
    units_[unit].observed.join(message, event.scope);
  }
}

void Ordering::atomic_write(unsigned unit, const AtomicEvent& event, bool has_read) {
  if (!has_released_ && !releases(event.order)) return;
  Message& message = message_at(event.address, unit);
  if (!has_read) message = {};  // only a read-modify-write continues a release sequence
  message.join(releases(event.order) ? release(unit) : units_[unit].fenced,
               event.space == ir::Space::shared ? SyncScope::cube : event.scope);
}

}  // namespace cubist::check
