// Reductions and scans across a cube, like CUB's BlockReduce and BlockScan. Each plane combines its
// units with shuffles, and the planes' totals meet in shared memory. Groups that do not line up
// with planes run a Hillis-Steele scan in shared memory.

#include "cubist/kernels/cube.hpp"
#include "cubist/lang/cube_shape.hpp"
#include "kernels/hardware/properties.hpp"

namespace cubist::detail {
namespace {

using kernels::Scanned;

template <class Change>
Parts each(const Parts& value, const Change& change) {
  Parts result;
  result.reserve(value.size());
  for (const Vec<Number>& part : value) result.push_back(change(part));
  return result;
}

Parts pick(const Bool& condition, const Parts& yes, const Parts& no) {
  const Vec<Number>* other = no.data();
  return each(yes, [&](const Vec<Number>& part) { return select(condition, part, *other++); });
}

Parts shuffle(const Parts& value, const Index& lane) {
  return each(value, [&](const Vec<Number>& part) { return plane_shuffle(part, lane); });
}

/// An array of values in shared memory.
class SharedValues {
 public:
  SharedValues(const Parts& model, int count) {
    for (const Vec<Number>& part : model)
      arrays_.push_back(shared<Vec<Number>>(part.type(), count));
  }

  /// Between two barriers, the first of which lets an earlier trip of a loop finish reading.
  void post(const Bool& posts, const Index& place, const Parts& value, Location where) const {
    sync_cube(where);
    if_ (posts) {
      for (std::size_t k = 0; k < value.size(); ++k) arrays_[k][place] = value[k];
    }
    sync_cube(where);
  }

  Parts operator[](const Index& place) const {
    Parts value;
    value.reserve(arrays_.size());
    for (const Slice<Vec<Number>>& array : arrays_) value.push_back(array[place]);
    return value;
  }

 private:
  std::vector<Slice<Vec<Number>>> arrays_;
};

class Group {
 public:
  Group(int size, PartsCombiner combine, Location where)
      : units_(static_cast<int>(cube_shape(where).volume())),
        size_(size == 0 ? units_ : size),
        plane_(kernels::usable_plane_size(target(where))),
        combine_(combine),
        where_(where) {
    if (size_ < 0 || units_ % size_ != 0) {
      reject(where, "groups of " + std::to_string(size) + " units do not divide a cube of " +
                        std::to_string(units_));
      size_ = units_;
    }
  }

  [[nodiscard]] Parts reduce(const Parts& value) const {
    if (size_ == 1) return value;
    if (!lines_up_with_planes()) return scan_in_shared_memory(value, value).total;
    if (size_ <= plane_) return shuffle(reduce_lanes(value, size_), first_lane());
    const SharedValues totals(value, units_ / plane_);
    totals.post(unit_pos_plane() == 0, plane_pos(), reduce_lanes(value, plane_), where_);
    return scan_planes(totals, value).total;
  }

  [[nodiscard]] Scanned<Parts> scan(const Parts& value, const Parts& identity) const {
    if (size_ == 1) return {value, identity, value};
    if (!lines_up_with_planes()) return scan_in_shared_memory(value, identity);
    const int lanes = std::min(size_, plane_);
    const Index lane = unit_pos_plane();
    const Parts inclusive = scan_lanes(value, lanes);
    const Parts exclusive =
        pick(lane % lanes == 0, identity, shuffle(inclusive, (lane - 1) % plane_));
    if (size_ <= plane_) return {inclusive, exclusive, shuffle(inclusive, lane | (lanes - 1))};

    const SharedValues totals(value, units_ / plane_);
    totals.post(lane == plane_ - 1, plane_pos(), inclusive, where_);
    const auto [before, total] = scan_planes(totals, identity);
    return {combine_(before, inclusive), combine_(before, exclusive), total};
  }

 private:
  struct AcrossPlanes {
    Parts before;
    Parts total;
  };

  [[nodiscard]] bool lines_up_with_planes() const {
    return plane_ > 1 && (plane_ % size_ == 0 || (size_ % plane_ == 0 && size_ <= plane_ * plane_));
  }
  [[nodiscard]] Index first_lane() const { return unit_pos_plane() / size_ * size_; }

  /// A butterfly. Only the first lane of each group has combined the operands in their order.
  [[nodiscard]] Parts reduce_lanes(Parts value, int lanes) const {
    for (int distance = 1; distance < lanes; distance *= 2) {
      value = combine_(value, shuffle(value, unit_pos_plane() ^ distance));
    }
    return value;
  }

  [[nodiscard]] Parts scan_lanes(Parts value, int lanes) const {
    const Index lane = unit_pos_plane();
    for (int distance = 1; distance < lanes; distance *= 2) {
      const Parts earlier = shuffle(value, (lane - distance) % plane_);
      value = pick(lane % lanes >= distance, combine_(earlier, value), value);
    }
    return value;
  }

  [[nodiscard]] AcrossPlanes scan_planes(const SharedValues& totals, const Parts& identity) const {
    constexpr int few = 8;  // reading them all is then quicker than shuffling
    const int planes = size_ / plane_;
    const Index first = plane_pos() / planes * planes;
    const Index own = plane_pos() % planes;
    if (planes <= few) {
      AcrossPlanes result{identity, totals[first]};
      for (int plane = 1; plane < planes; ++plane) {
        result.before = pick(own == plane, result.total, result.before);
        result.total = combine_(result.total, totals[first + plane]);
      }
      return result;
    }
    const Parts running = scan_lanes(totals[first + min(unit_pos_plane(), planes - 1)],
                                     static_cast<int>(std::bit_ceil(unsigned(planes))));
    return {pick(own == 0, identity, shuffle(running, (own - 1) % plane_)),
            shuffle(running, planes - 1)};
  }

  [[nodiscard]] Scanned<Parts> scan_in_shared_memory(Parts value, const Parts& identity) const {
    const SharedValues exchange(value, units_);
    const Index unit = unit_pos();
    const Index member = unit % size_;
    const auto earlier = [&](int distance) { return exchange[unit - min(member, distance)]; };
    exchange.post(true, unit, value, where_);
    for (int distance = 1; distance < size_; distance *= 2) {
      value = pick(member >= distance, combine_(earlier(distance), value), value);
      exchange.post(true, unit, value, where_);
    }
    return {value, pick(member == 0, identity, earlier(1)), exchange[unit - member + (size_ - 1)]};
  }

  int units_;
  int size_;
  int plane_;
  PartsCombiner combine_;
  Location where_;
};

}  // namespace

Parts reduce_parts(const Parts& value, PartsCombiner combine, int group, Location where) {
  return Group(group, combine, where).reduce(value);
}

Scanned<Parts> scan_parts(const Parts& value, const Parts& identity, PartsCombiner combine,
                          int group, Location where) {
  return Group(group, combine, where).scan(value, identity);
}

}  // namespace cubist::detail
