#include "kernels/scan/look_back.hpp"

#include "cubist/kernels/cube.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

constexpr std::uint64_t is_published = std::uint64_t{1} << 32U;
constexpr int max_levels = 32;
/// A cache line, against false sharing between the cubes that poll a node and those that write
/// others.
constexpr int words_per_node = 16;

int words_for(Type type) { return type.bytes() == 8 ? 2 : 1; }
int bits_per_level(const Target& target) { return std::countr_zero(unsigned(target.plane_size)); }

/// One row's part of the tree. A flag travels with its value, so relaxed atomics suffice.
struct Nodes {
  const TotalsTree& tree;
  Index row;
  Type type;

  [[nodiscard]] Atomic<U64> word(const Index& level, const Index& node, int part) const {
    return tree
        .words[((row * tree.levels + level) * tree.chunks + node + 1) * words_per_node + part];
  }

  void publish(const Index& level, const Index& node, const Number& value) const {
    const U64 bits = cast<U64>(bit_cast(bits_type(type.bytes()), value));
    for (int part = 0; part < words_for(type); ++part) {
      word(level, node, part).store(((bits >> (32 * part)) & UINT32_MAX) | is_published);
    }
  }

  [[nodiscard]] Number await(const Index& level, const Index& node) const {
    U64 bits = 0;
    for (int part = 0; part < words_for(type); ++part) {
      U64 found = 0;
      for ([[maybe_unused]] const auto trip : forever()) {
        found = word(level, node, part).load();
        if_ (found != 0) break;
      }
      bits |= (found & UINT32_MAX) << (32 * part);
    }
    return bit_cast(type, cast(bits_type(type.bytes()), bits));
  }
};

}  // namespace

bool cubes_may_wait(const Stream& stream) {
  const Target& target = target_of(stream);
  return stream.device().properties().cubes_make_progress && target.supports.wide_atomics &&
         usable_plane_size(target) > 1;
}

TotalsTree TotalsTree::create(const Stream& stream, std::uint64_t rows, std::uint64_t chunks) {
  const std::uint64_t levels =
      divide_up(std::bit_width(chunks - 1), bits_per_level(target_of(stream)));
  return {stream.zeros<std::uint64_t>((1 + (rows * levels * chunks)) * words_per_node), rows,
          chunks, levels};
}

Number TotalsTree::exchange(const Index& ticket, const Index& chunk, const Number& total,
                            const Combiner& combine) const {
  const int children = target().plane_size;
  const int bits = bits_per_level(target());
  const Nodes nodes{*this, ticket - chunk * rows, total.type()};
  const auto earlier = shared<Number>(total.type(), max_levels);
  if_ (unit_pos() == 0) nodes.publish(0, chunk, total);

  // Planes take the levels side by side. A last child also publishes its parent, and must do so
  // before it waits for anything higher: the first plane takes all such levels, from the lowest.
  const Index completed = countr_one(chunk) / bits;
  Number own = total;
  for (const Index level : range(levels)) {
    if_ (plane_pos() == select(level < completed, 0, level % plane_count())) {
      const Index node = chunk >> (level * bits);
      const Index elders = node % children;
      Number sibling = combine.identity();
      if_ (unit_pos_plane() < elders)
        sibling = nodes.await(level, node - elders + unit_pos_plane());
      const Number siblings = cube_reduce(sibling, combine, {children});
      if_ (unit_pos_plane() == 0) {
        earlier[level] = siblings;
        if_ ((level < completed) & (level + 1 < levels)) {
          own = combine(siblings, own);
          nodes.publish(level + 1, node / children, own);
        }
      }
    }
  }
  sync_cube();
  Number before = combine.identity();
  for (const Index level : range(levels)) before = combine(earlier[level], before);
  return before;
}

}  // namespace cubist::kernels
