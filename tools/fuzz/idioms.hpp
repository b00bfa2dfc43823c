#pragma once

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

 private:
  void add_formula(Block& block, bool uniform);
  /// Only of 16 bits or of vectors: other atomics are among the usual statements.
  void add_packed_atomic(Block& block);
  /// Each unit copies a struct into its own element, perhaps changing it on the way.
  void add_struct_move(Block& block);
  Node add_struct_buffer(const std::vector<Type>& members, bool writable);
  /// Declares a variable that is neither assigned nor observed.
  Node hold(Node value, Block& block);
};

}  // namespace cubist::fuzz
