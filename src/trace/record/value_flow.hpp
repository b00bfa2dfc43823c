#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "trace/record/record.hpp"

namespace cubist::trace {

using OpIds = std::unordered_set<OpId>;

/// The def-use graph of a record, regardless of order: a variable stands for all its values.
/// Values flow through copies, assignments, lanes, selects and the results of scopes, but not
/// by themselves through memory.
class ValueFlow {
 public:
  /// `carried` says how many of any other operation's first operands flow into its result.
  ValueFlow(const Record& record, const std::function<unsigned(const Operation&)>& carried);

  void connect(OpId from, OpId to);

  /// The seeds, and all that they flow into.
  [[nodiscard]] OpIds downstream(OpIds seeds) const { return close(std::move(seeds), users_); }
  /// The seeds, and all that flows into them.
  [[nodiscard]] OpIds upstream(OpIds seeds) const { return close(std::move(seeds), sources_); }

 private:
  using Edges = std::vector<std::vector<OpId>>;
  static OpIds close(OpIds reached, const Edges& edges);

  Edges users_;
  Edges sources_;
};

OpIds find_operations(const Record& record, const std::function<bool(const Operation&)>& wanted);

/// The variable or the element that a place is, or is a lane of.
OpId whole_of(const Record& record, OpId place);
/// The variables and elements that a block, or one inside it, assigns.
OpIds assigned_in(const Record& record, BlockId block);

}  // namespace cubist::trace
