#pragma once

// Device values of any type and width, `Bool` included, as bare handles.

#include <span>
#include <tuple>
#include <vector>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/position.hpp"
#include "trace/record/bounds.hpp"

namespace cubist::tiles {

using detail::Handle;
using detail::Op;

/// One of a single lane broadcasts.
inline detail::Operand use(Handle value) { return {value, {}, value.width == 1}; }
inline detail::Operand use(const Index& value) { return detail::operand(value, {}); }
inline detail::Operand use(int value) { return detail::operand(value, {}); }

/// Later operations count as being on this line of the user's.
inline void note_line(Location where) { std::ignore = Index(0, where); }

/// A new variable.
inline Handle copy_of(Handle value) { return detail::make(value.type(), use(value)); }

inline Handle zero_of(Type type) {
  return detail::make(type, type.is_bool() ? detail::operand(false, {}) : use(0));
}

/// Each lane as `element`. `Tf32` only names what the tensor cores do to an `F32`, so its bits
/// stay.
inline Handle converted(Handle value, Element element) {
  if (value.element == element) return value;
  const bool keeps_bits =
      detail::facts_of(value.element).stored_as == detail::facts_of(element).stored_as;
  return detail::convert(keeps_bits ? Op::bit_cast : Op::cast, value.type().with_element(element),
                         use(value));
}

/// The place of one lane.
inline Handle lane_of(Handle vector, int lane) {
  if (vector.width == 1) return vector;
  return detail::record(Op::lane, vector.type().lane(), {use(vector), use(lane)}, 0, {});
}

inline void set(Handle place, Handle value) { detail::assign(place, use(value)); }

/// A vector whose lanes `lane(k)` gives.
inline Handle gathered(Type type, const auto& lane) {
  if (type.width == 1) return copy_of(lane(0));
  const Handle vector = zero_of(type);
  for (int k = 0; k < type.width; ++k) set(lane_of(vector, k), lane(k));
  return vector;
}

inline Handle lanes_of(Handle vector, int first, int count) {
  if (count == vector.width) return vector;
  return gathered(vector.type().with_width(count),
                  [&](int k) { return lane_of(vector, first + k); });
}

/// Of vectors of one type.
inline Handle joined(std::span<const Handle> parts) {
  if (parts.size() == 1) return parts[0];
  const int each = parts[0].width;
  return gathered(parts[0].type().with_width(each * static_cast<int>(parts.size())),
                  [&](int k) { return lane_of(parts[k / each], k % each); });
}

/// From the unit whose number differs in one bit.
inline Handle exchanged(Handle value, int distance) {
  return detail::record(Op::plane_shuffle, value.type(),
                        {use(value), use(unit_pos_plane() ^ distance)}, 0, {});
}

inline Handle chosen(const Bool& condition, Handle yes, Handle no) {
  return detail::select(detail::operand(condition, {}), use(yes), use(no));
}

/// A position along one axis. What depends on the unit is kept apart from what does not, so that
/// the latter becomes an instruction's immediate offset. Their low bits never overlap.
struct Coordinate {
  Index own;
  int fixed = 0;

  [[nodiscard]] Index sum() const { return own + fixed; }
  Coordinate operator+(int more) const { return {own, fixed + more}; }
};

/// The conditions `coordinate < extent` of an access, as `Op::element` takes them.
class Mask {
 public:
  void add(const Index& coordinate, const Index& extent) {
    bounds_.push_back(use(coordinate));
    bounds_.push_back(use(extent));
  }
  [[nodiscard]] bool is_empty() const { return bounds_.empty(); }
  [[nodiscard]] Bool holds() const {
    Handle all = detail::make({Element::boolean}, detail::operand(true, {}));
    for (std::size_t k = 0; k < bounds_.size(); k += 2)
      all = detail::apply(Op::bit_and,
                          {use(all), use(detail::apply(Op::lt, {bounds_[k], bounds_[k + 1]}))});
    return detail::Access::wrap<Bool>(all);
  }

  /// The place of a vector in memory, which is in bounds wherever the mask holds.
  [[nodiscard]] Handle element(Handle memory, Type type, const Index& index) const {
    const trace::BoundsScope bounds(is_empty() ? trace::Bounds::proved : trace::Bounds::masked);
    if (memory.type() != type) memory = detail::record(Op::reinterpret, type, {use(memory)}, 0, {});
    std::vector operands{use(memory), use(index)};
    operands.insert(operands.end(), bounds_.begin(), bounds_.end());
    return detail::record(Op::element, type, operands, 1, {});
  }

 private:
  std::vector<detail::Operand> bounds_;
};

}  // namespace cubist::tiles
