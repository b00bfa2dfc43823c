#include "devices/check/reporter.hpp"

#include <array>
#include <cstdio>
#include <utility>

#include <llvm/ADT/StringExtras.h>

#include "cubist/error.hpp"

namespace cubist::check {
namespace {

/// The most errors of one rank that a message lists.
constexpr std::size_t max_listed = 8;

std::string position_in(Extent extent, std::uint64_t flat) {
  if (extent.y == 1 && extent.z == 1) return std::to_string(flat);
  return "{" + std::to_string(flat % extent.x) + ", " + std::to_string(flat / extent.x % extent.y) +
         (extent.z == 1 ? "" : ", " + std::to_string(flat / extent.x / extent.y)) + "}";
}

const char* verb_for(AccessKind kind) {
  static constexpr std::array verbs{"writes", "reads", "atomically writes", "atomically reads"};
  return verbs[static_cast<std::size_t>(kind)];
}

std::string cure_for_race(Stamp earlier, Distance distance, ir::Space space) {
  static constexpr std::array waits{"", "commit_copies() and wait_copies()",
                                    "commit_box_stores() and wait_box_reads() or wait_box_writes()",
                                    "warpgroup_wait()", "wait() on its barrier"};
  const Actor::Kind kind = Actor::kind_of(earlier.unit);
  if (kind != Actor::Kind::unit && distance != Distance::grid) {
    return std::string("a wait is missing: ") + waits[static_cast<std::size_t>(kind)] +
           " must come between them, and then a barrier if another unit waits";
  }
  if (distance == Distance::grid) {
    return "no barrier orders two cubes: use atomics, with release and acquire for other data, or "
           "two launches";
  }
  return std::string("put ") + (distance == Distance::plane ? "sync_plane() or " : "") +
         (space == ir::Space::shared
              ? "sync_cube() between them"
              : "sync_storage() between them: sync_cube() orders only shared memory");
}

}  // namespace

void Findings::warn(const std::string& key, const std::string& message) {
  if (log_ == LogLevel::off || !warned_.insert(key).second) return;
  std::fprintf(stderr, "cubist: warning: %s\n", message.c_str());
}

void Findings::add_fault(std::string message, bool may_be_consequence) {
  std::vector<std::string>& rank = may_be_consequence ? consequences_ : causes_;
  if (llvm::is_contained(rank, message)) return;
  if (rank.size() < max_listed) {
    rank.push_back(std::move(message));
  } else {
    has_more_ = true;
  }
}

void Findings::throw_faults() {
  std::vector<std::string> faults = std::exchange(causes_, {});
  llvm::append_range(faults, std::exchange(consequences_, {}));
  if (std::exchange(has_more_, false)) faults.emplace_back("and more");
  if (!faults.empty()) throw Error(ErrorKind::check_failed, llvm::join(faults, "\n"));
}

bool Reporter::is_new(Fault fault, Stamp at, Line other) {
  const Line line = at.line;
  return reported_.insert({fault, std::min(line, other), std::max(line, other)}).second;
}

std::string Reporter::heading(Stamp at) const {
  return program_.lines[at.line] + ": " + program_.signature.name + ": ";
}

std::string Reporter::unit_of(Stamp stamp) const {
  static constexpr std::array engines{"", "a copy by ", "a box store by ",
                                      "a product by the plane of "};
  const Actor::Kind kind = Actor::kind_of(stamp.unit);
  if (kind == Actor::Kind::box_load) return "a box load";
  const std::uint64_t cube =
      (ordering_.cluster_of(stamp) * program_.cluster_size) + Actor::rank_of(stamp.unit);
  return std::string(engines[static_cast<std::size_t>(kind)]) + "unit " +
         position_in(program_.signature.units, Actor::unit_in_cube(stamp.unit)) + " of cube " +
         position_in(cubes_, cube);
}

std::string Reporter::name_of(ArrayId array) const {
  const Array& declared = program_.arrays[array];
  if (declared.space == ir::Space::global) return "buffer argument " + std::to_string(array + 1);
  return "the " + ir::stringifySpace(declared.space).str() + " array of " +
         program_.lines[declared.line];
}

std::string Reporter::name_of(ArrayElement element) const {
  return "element " + std::to_string(element.index) + " of " + name_of(element.array);
}

void Reporter::warn(const Warn& warning, Stamp user) {
  if (!is_new(Fault::warning, user)) return;
  findings_.warn(program_.lines[user.line] + warning.what,
                 heading(user) + warning.what + ", at " + unit_of(user) + "\n  " + warning.advice);
}

void Reporter::not_finite(Stamp origin) {
  if (!is_new(Fault::finite, origin)) return;
  findings_.add_fault(heading(origin) + "an infinity or a NaN occurs under assume_finite, and " +
                          unit_of(origin) +
                          " uses the unspecified result\n  give FastMath the rules that you need, "
                          "without assume_finite",
                      true);
}

void Reporter::race(ArrayElement element, Access earlier, Access later) {
  if (!is_new(Fault::race, later.stamp, earlier.stamp.line)) return;
  findings_.add_fault(
      heading(later.stamp) + "a race: " + unit_of(later.stamp) + " " + verb_for(later.kind) + " " +
          name_of(element) + "\n" + program_.lines[earlier.stamp.line] + ": while " +
          unit_of(earlier.stamp) + " " + verb_for(earlier.kind) + " it\n  " +
          cure_for_race(earlier.stamp, ordering_.distance(earlier.stamp, later.unit),
                        program_.arrays[element.array].space),
      false);
}

void Reporter::unwritten_read(ArrayElement element, Stamp reader) {
  if (!is_new(Fault::unwritten, reader)) return;
  const bool is_shared = program_.arrays[element.array].space == ir::Space::shared;
  findings_.add_fault(heading(reader) + unit_of(reader) + " reads " + name_of(element) +
                          ", which is unwritten\n  " +
                          (is_shared ? "shared memory starts unwritten in every cube"
                                     : "a buffer from empty starts unwritten: use zeros or upload"),
                      true);
}

void Reporter::out_of_range(const CheckIndex& check, Bits index, Bits length, Stamp user) {
  if (!is_new(Fault::range, user)) return;
  const std::string message =
      heading(user) + "index " +
      (check.is_signed ? std::to_string(llvm::SignExtend64(index, check.index.lane_bits))
                       : std::to_string(index)) +
      " is out of range for a length of " + std::to_string(length) + ", at " + unit_of(user);
  switch (program_.signature.checks) {
    case trace::BoundsChecks::silent: findings_.warn(program_.lines[user.line], message); break;
    case trace::BoundsChecks::report: findings_.add_fault(message, false); break;
    case trace::BoundsChecks::off:
      findings_.add_fault(message + "\n  under launch_unchecked that is undefined behaviour",
                          false);
      break;
  }
}

void Reporter::stray_access(ArrayElement element, Stamp user) {
  if (!is_new(Fault::stray, user)) return;
  findings_.add_fault(
      heading(user) + unit_of(user) + " accesses " + name_of(element) + ", which is outside it",
      true);
}

void Reporter::misaligned(const CheckAlignment& check, std::uint64_t offset, Stamp user) {
  if (!is_new(Fault::alignment, user)) return;
  findings_.add_fault(heading(user) + unit_of(user) + " reinterprets a slice of " +
                          name_of(check.array) + " that is misaligned: it starts at byte " +
                          std::to_string(offset) +
                          " of its memory, and this use of as<>() needs a multiple of " +
                          std::to_string(check.alignment),
                      false);
}

void Reporter::not_uniform(const AssumeUniform& promise, Stamp one, Stamp other) {
  if (!is_new(Fault::uniform, one)) return;
  findings_.add_fault(heading(one) +
                          (promise.across_cube ? "assume_uniform is false: the value"
                                               : "the source of plane_broadcast, or the start or "
                                                 "the stride of a PlaneMatrix,") +
                          " differs between " + unit_of(one) + " and " + unit_of(other),
                      false);
}

void Reporter::failed_assertion(const std::string& message, Stamp user) {
  if (is_new(Fault::assertion, user)) {
    findings_.add_fault(heading(user) + message + "\n  in " + unit_of(user), false);
  }
}

void Reporter::not_reached_by_all(Stamp present, unsigned count) {
  if (!is_new(Fault::reached, present)) return;
  findings_.add_fault(heading(present) + unit_of(present) + " waits for its cube, but only " +
                          std::to_string(count) + " of " +
                          std::to_string(program_.signature.units.volume()) + " units arrive",
                      true);
}

void Reporter::unfenced(ArrayElement element, Stamp store, Stamp read) {
  if (!is_new(Fault::race, read, store.line)) return;
  findings_.add_fault(
      heading(read) + unit_of(read) + " reads " + name_of(element.array) + "\n" +
          program_.lines[store.line] + ": and may miss what " + unit_of(store) +
          " stores in it\n  call fence_async() after the stores, before the barrier",
      false);
}

void Reporter::registers_in_use(Stamp user, Line product, bool writes) {
  if (!is_new(Fault::race, user, product)) return;
  findings_.add_fault(heading(user) + unit_of(user) + (writes ? " writes" : " reads") +
                          " a WarpgroupMatrix\n" + program_.lines[product] +
                          ": while this product may still use it\n  a wait is missing: "
                          "warpgroup_wait() must come between them",
                      false);
}

void Reporter::deadlock(Stamp waiter, const std::string& awaited) {
  if (!is_new(Fault::reached, waiter)) return;
  findings_.add_fault(heading(waiter) + "a deadlock: " + unit_of(waiter) + " waits for " + awaited,
                      true);
}

void Reporter::arrives_at_full_phase(Stamp user, unsigned arrivals) {
  if (!is_new(Fault::reached, user)) return;
  findings_.add_fault(heading(user) + unit_of(user) + " arrives at a phase that has all its " +
                          std::to_string(arrivals) + " arrivals, and still waits for bytes",
                      true);
}

void Reporter::too_many_bytes(Stamp user, std::int64_t bytes, std::int64_t most) {
  if (!is_new(Fault::reached, user)) return;
  findings_.add_fault(heading(user) + unit_of(user) + " makes a phase wait for " +
                          std::to_string(bytes) + " bytes, and a barrier counts at most " +
                          std::to_string(most),
                      true);
}

void Reporter::outlives_cube(Stamp access, unsigned rank) {
  if (!is_new(Fault::lifetime, access)) return;
  const bool is_remote = Actor::kind_of(access.unit) == Actor::Kind::unit;
  findings_.add_fault(
      heading(access) + unit_of(access) + " may touch the shared memory of " +
          (program_.cluster_size > 1 ? "the cube of rank " + std::to_string(rank) : "its cube") +
          " after that has ended\n  a wait is missing: " +
          (is_remote ? "end with Cluster::sync()" : "wait for it before the end"),
      true);
}

void Reporter::cube_may_not_have_started(Stamp user) {
  if (!is_new(Fault::lifetime, user)) return;
  findings_.add_fault(
      heading(user) + unit_of(user) +
          " reaches into a cube that may not have started\n  call Cluster::sync() first",
      false);
}

void Reporter::misaligned_tile(Stamp user, ArrayElement start, unsigned alignment) {
  if (!is_new(Fault::alignment, user)) return;
  findings_.add_fault(heading(user) + unit_of(user) +
                          " names a tile or a box that starts at byte " +
                          std::to_string(start.index) + " of " + name_of(start.array) +
                          ", and it needs a multiple of " + std::to_string(alignment),
                      false);
}

void Reporter::bad_corner(Stamp user, llvm::ArrayRef<std::int64_t> corner) {
  if (!is_new(Fault::alignment, user)) return;
  const auto numbers = llvm::map_range(corner, [](std::int64_t at) { return std::to_string(at); });
  findings_.add_fault(heading(user) + unit_of(user) + " copies a box at {" +
                          llvm::join(numbers, ", ") +
                          "}\n  along the last axis it must start at a multiple of 16 bytes, and a "
                          "store must not start before the tensor",
                      false);
}

}  // namespace cubist::check
