#pragma once

#include <cstddef>
#include <cstdint>

#include "fuzz/expressions.hpp"

namespace cubist::fuzz {

Node assignment(Node place, Node value);
Node barrier(detail::Barrier kind);
Node subslice(const Node& memory, Node offset, Node count);

/// A random kernel in the making: its grid, its arguments and what it has declared.
class Draft {
 public:
  Draft(std::uint64_t seed, const Support& supports, Edition edition);

 protected:
  static constexpr std::size_t max_buffers = 40;

  /// Lanes before and after it show a write that strays.
  Array add_buffer(Type type, std::size_t length, Sharing sharing);
  /// Mostly `full`; sometimes less, so that the last units are out of range.
  std::size_t about(std::size_t full);
  detail::Combine any_commutative_update();
  Type any_counter();
  /// Only the device's scope serves an element that other cubes update.
  std::uint64_t any_mode(detail::Combine combine, bool is_contended = false);

  /// Counts them against the kernel's limit, and tells whether they fit.
  bool reserve_shared(std::uint64_t bytes);

  Node declare(Node value, bool is_uniform, Block& block);
  Array declare_array(Array array, Block& block);
  /// Stores the variables from `first` on, so that they are not dead.
  void observe_from(std::size_t first, bool in_loop, Block& block);

  bool has_wide_atomics_;
  bool has_ordered_atomics_;
  Kernel kernel_;
  Dice dice_;
  Names names_;
  Expressions make_;
  std::uint64_t units_ = 0;
  std::uint64_t all_units_ = 0;
  std::uint64_t names_made_ = 0;

 private:
  void choose_grid();
  void add_scalars();
  Array add_argument(const BufferArgument& buffer, Sharing sharing);
  /// The latest buffer again, less its first `skipped` elements.
  Array add_overlapping(const Array& buffer, std::size_t skipped);
  void add_input();
  /// One that the kernel could write, and so may load atomically, but never does write.
  void add_unwritten_buffer();
  void add_striped_buffer();
  void add_writable_buffer(Block& block);
  /// Names the `count` elements that belong to one unit, or one cube.
  void declare_part(Array whole, detail::Position owner, std::uint64_t count, Block& block);

  std::uint64_t shared_bytes_ = 0;
};

}  // namespace cubist::fuzz
