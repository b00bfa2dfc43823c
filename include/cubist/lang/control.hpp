#pragma once

/// @file
/// Control flow on the device. The native `if` and `for` run while the kernel is recorded, and so
/// act like `if constexpr` and `#pragma unroll`. Branches and loops nest up to 32 deep.

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "cubist/detail/aggregate.hpp"
#include "cubist/lang/scalar.hpp"

namespace cubist {
namespace detail {

/// Closes its frame when it is destroyed, unless the frame was left in order. That marks where the
/// paths reconverge.
class FrameGuard {
 public:
  explicit FrameGuard(Frame frame = no_frame) : frame_(frame) {}
  FrameGuard(const FrameGuard&) = delete;
  FrameGuard& operator=(const FrameGuard&) = delete;
  ~FrameGuard() {
    if (frame_ != no_frame) close(frame_);
  }
  [[nodiscard]] Frame frame() const { return frame_; }
  Frame release() { return std::exchange(frame_, no_frame); }

 private:
  Frame frame_;
};

class Branch {
 public:
  template <class Condition>
  CUBIST_RECORDING explicit Branch(const Condition& condition, Location where = Location::current())
      : Branch(enter(condition, where)) {}
  explicit operator bool() const { return taken_; }

 private:
  explicit Branch(BranchEntry entry) : guard_(entry.frame), taken_(entry.taken) {}

  template <class Condition>
  static BranchEntry enter(const Condition& condition, Location where) {
    if constexpr (DeviceValue<Condition>) {
      static_assert(DeviceScalar<Condition>,
                    "if_ and while_ cannot branch on a vector: use select for each lane, or "
                    "reduce the lanes with any or all");
      static_assert(Traits<Condition>::element == Element::boolean,
                    "if_ and while_ need a Bool: compare the value, as in x != 0");
      return enter_branch(operand(condition, where));
    } else {
      return {no_frame, static_cast<bool>(condition)};
    }
  }

  FrameGuard guard_;
  bool taken_;
};

struct LoopEnd {};

class Trips {
 public:
  explicit Trips(LoopEntry entry) : guard_(entry.frame), left_(entry.trips) {}
  bool operator!=(LoopEnd /*end*/) const { return left_ > 0; }
  void operator++() {
    left_ = end_trip(guard_.frame(), left_ - 1);
    if (left_ == 0) guard_.release();
  }
  LoopEnd operator*() const { return {}; }

 private:
  FrameGuard guard_;
  int left_;
};

/// The counter of a range of host numbers: an `Index` that also converts to the signed types. If
/// the range has negative numbers, any other use is an error.
class HostCounter : public Index {
 public:
  using Index::operator=;

  template <std::signed_integral Host>
  operator Scalar<Host>() const {
    const Handle own = Access::handle(*this);
    const Operand value{own.origin == Origin::number ? signed_ : own, {}};
    return Access::wrap<Scalar<Host>>(convert(Op::cast, type_of<Host>, value));
  }

 private:
  friend Access;
  HostCounter(Access key, Handle value)
      : Index(key, value.element == Element::index ? value : number(-1)), signed_(value) {}

  Handle signed_;
};
template <>
struct Traits<HostCounter> : Traits<Index> {};

template <class Counter>
class CountedTrips : public Trips {
 public:
  CountedTrips(LoopEntry entry, Location where) : Trips(entry), counter_{entry.counter, where} {}
  Counter operator*() const {
    return Access::wrap<Counter>(make(counter_.handle.type(), counter_));
  }

 private:
  Operand counter_;
};

template <class Counter>
struct CountedLoop {
  std::array<Handle, 3> bounds;
  Location where;
  int unrolling = 0;

  /// `#pragma unroll factor`: the same loop with that many copies of its body in each iteration. It
  /// is ignored for a loop that is left early, or whose step is not a positive constant.
  [[nodiscard]] CountedLoop unrolled(int factor) const { return {bounds, where, factor}; }

  [[nodiscard]] CountedTrips<Counter> begin() const {
    return {enter_loop(bounds, where, unrolling), where};
  }
  [[nodiscard]] LoopEnd end() const { return {}; }
};

/// Reads the bounds of a `range` as their common type.
CUBIST_API std::array<Handle, 3> range_bounds(const Operand& start, const Operand& end,
                                              const Operand& step);

template <class Slice>
class ElementTrips : public CountedTrips<Index> {
 public:
  ElementTrips(const Slice& slice, Location where)
      : CountedTrips(enter_loop(range_bounds(operand(0, where), operand(slice.size(where), where),
                                             operand(1, where)),
                                where),
                     where),
        slice_(slice),
        where_(where) {}
  decltype(auto) operator*() const { return slice_[{CountedTrips::operator*(), where_}]; }

 private:
  const Slice& slice_;
  Location where_;
};

struct EndlessLoop {
  Location where;

  [[nodiscard]] Trips begin() const { return Trips(enter_loop({}, where)); }
  [[nodiscard]] LoopEnd end() const { return {}; }
};

/// One scope around the loop for `break`, and one around each copy of the body for `continue`.
class UnrolledTrips {
 public:
  UnrolledTrips(int count, Location where)
      : loop_(enter_scope(where)), count_(count), where_(where) {
    start_trip();
  }
  bool operator!=(LoopEnd /*end*/) const { return trip_ < count_; }
  int operator*() const { return trip_; }
  void operator++() {
    leave_scope(body_);
    ++trip_;
    start_trip();
  }

 private:
  void start_trip() {
    if (trip_ < count_) {
      body_ = enter_scope(where_);
    } else {
      leave_scope(loop_.release());
    }
  }

  FrameGuard loop_;
  Frame body_ = no_frame;
  int trip_ = 0;
  int count_;
  Location where_;
};

struct UnrolledLoop {
  int count;
  Location where;

  [[nodiscard]] UnrolledTrips begin() const { return {count, where}; }
  [[nodiscard]] LoopEnd end() const { return {}; }
};

struct CollectResults {
  std::vector<Handle*> handles;

  void shape(std::size_t /*shape*/) {}
  template <class T>
  void leaf(T& value) {
    static_assert(DeviceValue<T>,
                  "call can return only device values and structs or arrays of them: a host "
                  "value or a slice cannot depend on a device branch");
    handles.push_back(&Access::handle(value));
  }
};

template <class Body>
auto run_in_scope(Body&& body, bool is_outlined, Location where) {
  FrameGuard scope(enter_scope(where, is_outlined));
  if constexpr (std::is_void_v<decltype(body())>) {
    std::forward<Body>(body)();
    leave_scope(scope.release());
  } else {
    static_assert(!std::is_reference_v<decltype(body())>, "the helper must return by value");
    auto result = std::forward<Body>(body)();
    CollectResults results;
    walk(result, results);
    leave_scope(scope.release(), {results.handles.data(), results.handles.size()});
    return decltype(result)(result);
  }
}

}  // namespace detail

/// @{
/// On a `Bool` they short-circuit on the device. While recording, the right side always runs.
template <detail::OperandOf<Bool> Right>
Bool operator&&(detail::LeftOperand<detail::Op::and_then> /*left*/, const Right& right) {
  return detail::Access::wrap<Bool>(detail::leave_short_circuit(detail::operand(right, {})));
}
template <detail::OperandOf<Bool> Right>
Bool operator||(detail::LeftOperand<detail::Op::or_else> /*left*/, const Right& right) {
  return detail::Access::wrap<Bool>(detail::leave_short_circuit(detail::operand(right, {})));
}
/// @}

/// @{
/// With a host value on the left they do not compile: write `Bool(host) && device`. An overload
/// that worked would evaluate both sides, and so break `p && p->x < y`.
template <class Host, std::same_as<Bool> B>
  requires(!DeviceValue<Host>)
Bool operator&&(const Host& /*left*/, const B& right) {
  static_assert(detail::never<Host>,
                "a host value cannot short-circuit a device one: write Bool(host) && ...");
  return right;
}
template <class Host, std::same_as<Bool> B>
  requires(!DeviceValue<Host>)
Bool operator||(const Host& /*left*/, const B& right) {
  static_assert(detail::never<Host>,
                "a host value cannot short-circuit a device one: write Bool(host) || ...");
  return right;
}
/// @}

/// A device loop, `for (Index i : range(n))`, from `start` up to but not including `end`, or down
/// to it for a negative step; empty for a step of 0. It reads its bounds once and never wraps. The
/// counter has their type, or is an `Index`. If all are host numbers it may also be declared
/// signed, as it must be for `for (I32 d : range(-1, 2))`. `range(n).unrolled(4)` is an unroll
/// hint.
template <detail::IntegerOperand Start, detail::IntegerOperand End, detail::IntegerOperand Step>
  requires(!DeviceValue<detail::Common<Start, End, Step>> ||
           detail::Mixable<detail::Family::integer, Start, End, Step>)
auto range(const Start& start, const End& end, const Step& step,
           Location where = Location::current()) {
  using Common = detail::Common<Start, End, Step>;
  using detail::operand;
  return detail::CountedLoop<std::conditional_t<DeviceValue<Common>, Common, detail::HostCounter>>{
      detail::range_bounds(operand(start, where), operand(end, where), operand(step, where)),
      where};
}
template <detail::IntegerOperand Start, detail::IntegerOperand End>
auto range(const Start& start, const End& end, Location where = Location::current()) {
  return cubist::range(start, end, 1, where);
}
template <detail::IntegerOperand End>
auto range(const End& end, Location where = Location::current()) {
  return detail::CountedLoop<std::conditional_t<DeviceValue<End>, End, Index>>{
      cubist::range(0, end, 1, where).bounds, where};
}

/// A device loop that only `break` or `return` ends: `for (auto _ : forever())`.
inline detail::EndlessLoop forever(Location where = Location::current()) { return {where}; }

/// `#pragma unroll`: `for (int k : unroll(4))` makes `count` copies of the body, each with its host
/// `int`. Unlike a native loop, it may be left by a `break` or a `continue` under `if_`.
inline detail::UnrolledLoop unroll(int count, Location where = Location::current()) {
  return {count, where};
}

/// Inlines a helper that returns under `if_` or from a device loop:
/// `call([&] { return helper(x); })`. It may give nothing, device values, or structs and arrays of
/// them.
template <class Body>
auto call(Body&& body, Location where = Location::current()) {
  return detail::run_in_scope(std::forward<Body>(body), false, where);
}

/// As `call`, but like `__noinline__`: wherever a kernel outlines the same code, it is compiled
/// once and called. That saves compile time for a large helper. One that accesses memory, or works
/// with other units, is inlined all the same.
template <class Body>
auto outline(Body&& body, Location where = Location::current()) {
  return detail::run_in_scope(std::forward<Body>(body), true, where);
}

}  // namespace cubist

/// @cond
#define CUBIST_JOIN_NAMES(a, b) a##b
#define CUBIST_UNIQUE_NAME(prefix, counter) CUBIST_JOIN_NAMES(prefix, counter)
/// @endcond

/// `if` on a device `Bool`. `else`, `break`, `continue` and `return` are the native ones.
#define CUBIST_IF(...) \
  if (const ::cubist::detail::Branch CUBIST_UNIQUE_NAME(cubist_if_, __LINE__){__VA_ARGS__})

/// `while` on a device `Bool`. A loop with no exit that can be taken is an error at the launch.
// Its guard is a temporary, so that the body is not nested in an arm.
#define CUBIST_WHILE(...)                                                        \
  for ([[maybe_unused]] const auto CUBIST_UNIQUE_NAME(cubist_while_, __LINE__) : \
       ::cubist::forever())                                                      \
    if (::cubist::detail::Branch(!(__VA_ARGS__)))                                \
      break;                                                                     \
    else

#ifndef CUBIST_NO_KEYWORDS
/// The usual spelling of `CUBIST_IF`: `if_ (i < n) out[i] = x;`. Define `CUBIST_NO_KEYWORDS` to
/// leave it out.
#define if_ CUBIST_IF  // NOLINT(readability-identifier-naming)
/// The usual spelling of `CUBIST_WHILE`. Define `CUBIST_NO_KEYWORDS` to leave it out.
#define while_ CUBIST_WHILE  // NOLINT(readability-identifier-naming)
#endif
