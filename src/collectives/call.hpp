#pragma once

#include <cstddef>

#include "cubist/collectives.hpp"

namespace cubist::collectives {

enum class Operation { all_reduce, all_gather, reduce_scatter, broadcast };

/// One collective call. A transport is given only valid ones, with at least one element.
struct Call {
  Operation operation;
  const Stream& stream;
  const AnyBuffer& in;
  const AnyBuffer& out;
  Reduction reduction = Reduction::sum;
  int root = 0;

  [[nodiscard]] bool reduces() const {
    return operation == Operation::all_reduce || operation == Operation::reduce_scatter;
  }
  /// The elements in one rank's part.
  [[nodiscard]] std::size_t count() const {
    return operation == Operation::reduce_scatter ? out.size() : in.size();
  }
};

}  // namespace cubist::collectives
