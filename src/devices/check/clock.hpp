#pragma once

#include <cstdint>

#include <llvm/ADT/IntrusiveRefCntPtr.h>

namespace cubist::check {

using Time = std::uint64_t;

/// A vector clock: for each party, the time up to which its accesses are known.
///
/// It is an immutable Patricia tree, so copies are free and a join costs only what the two clocks
/// do not share. With arrays, a million units that pass through one atomic would cost a million
/// squared.
class Clock {
 public:
  Clock() = default;
  Clock(std::uint64_t party, Time time);

  /// 0 for a party that it does not know.
  [[nodiscard]] Time of(std::uint64_t party) const;

  void join(const Clock& other) {
    if (other.root_ != root_) root_ = joined(root_, other.root_);
  }

 private:
  struct Node;
  using Tree = llvm::IntrusiveRefCntPtr<const Node>;
  struct Node : llvm::RefCountedBase<Node> {
    Node(std::uint64_t party, Time time) : prefix(party), time(time) {}
    Node(std::uint64_t party, std::uint64_t bit, Tree clear, Tree set);
    [[nodiscard]] bool spans(std::uint64_t party) const;

    std::uint64_t prefix;   ///< The bits above `bit` that its parties share; a leaf's party.
    std::uint64_t bit = 0;  ///< The highest that tells them apart; 0 in a leaf.
    Time time = 0;
    Tree clear, set;
  };

  static Tree joined(const Tree& a, const Tree& b);

  Tree root_;
};

}  // namespace cubist::check
