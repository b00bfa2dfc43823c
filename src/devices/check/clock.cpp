#include "devices/check/clock.hpp"

#include <bit>
#include <utility>

namespace cubist::check {
namespace {

std::uint64_t bits_above(std::uint64_t bit, std::uint64_t party) {
  return bit == 0 ? party : party & ~((2 * bit) - 1);
}

}  // namespace

Clock::Node::Node(std::uint64_t party, std::uint64_t bit, Tree clear, Tree set)
    : prefix(bits_above(bit, party)), bit(bit), clear(std::move(clear)), set(std::move(set)) {}

bool Clock::Node::spans(std::uint64_t party) const { return bits_above(bit, party) == prefix; }

Clock::Clock(std::uint64_t party, Time time) : root_(new Node(party, time)) {}

Time Clock::of(std::uint64_t party) const {
  const Node* node = root_.get();
  if (node == nullptr) return 0;
  while (node->bit != 0) node = ((party & node->bit) != 0 ? node->set : node->clear).get();
  return node->prefix == party ? node->time : 0;
}

// Wherever it can, it gives back a tree that it was given, so that later joins find it shared.
Clock::Tree Clock::joined(const Tree& a, const Tree& b) {
  if (!a) return b;
  if (!b || a == b) return a;
  if (a->bit < b->bit) return joined(b, a);
  if (!a->spans(b->prefix)) {
    const std::uint64_t bit = std::bit_floor(a->prefix ^ b->prefix);
    const bool a_is_set = (a->prefix & bit) != 0;
    return new Node(a->prefix, bit, a_is_set ? b : a, a_is_set ? a : b);
  }
  if (a->bit == 0) return a->time > b->time ? a : b;

  Tree clear = a->clear;
  Tree set = a->set;
  if (a->bit == b->bit) {
    clear = joined(clear, b->clear);
    set = joined(set, b->set);
    if (clear == b->clear && set == b->set) return b;
  } else {
    Tree& side = (b->prefix & a->bit) != 0 ? set : clear;
    side = joined(side, b);
  }
  if (clear == a->clear && set == a->set) return a;
  return new Node(a->prefix, a->bit, std::move(clear), std::move(set));
}

}  // namespace cubist::check
