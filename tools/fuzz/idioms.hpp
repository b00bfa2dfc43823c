#pragma once

#include <span>
#include <vector>

#include "fuzz/draft.hpp"

namespace cubist::fuzz {

/// The statements of simulation and imaging code. Each brings the buffers that it writes.
class Idioms : public Draft {
 public:
  using Draft::Draft;

 protected:
  /// `uniform` tells whether the whole cube reaches the block.
  void add_idiom(Block& block, bool uniform);

  /// The value of an element while nothing writes it, by an atomic load if it allows no other.
  Node read_of(const Array& array, Node element);

 private:
  void add_formula(Block& block, bool uniform);
  /// Only of 16 bits or of vectors: other atomics are among the usual statements.
  void add_packed_atomic(Block& block);
  /// Each unit copies a struct into its own element, perhaps changing it on the way.
  void add_struct_move(Block& block);
  /// Units update the atomic members of any struct, and the other members of their own.
  void add_struct_atomics(Block& block);
  /// Each member becomes an array in scope, which later statements use like any other.
  void add_struct_array(bool is_shared, Block& block);
  /// `members` are those of one array of structs.
  void store_struct(std::span<const Array> members, const Node& index, Block& block);
  /// From one index to another, in a local array that is in scope.
  bool add_struct_copy(Block& block);

  std::vector<Type> any_members();
  Type any_atomic_member();
  Node add_struct_buffer(const StructLayout& layout, bool writable);
  StructLayout any_layout(const std::vector<Type>& members);
  /// Declares a variable that is neither assigned nor observed.
  Node hold(Node value, Block& block);
};

}  // namespace cubist::fuzz
