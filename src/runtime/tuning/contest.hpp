#pragma once

#include <string>
#include <vector>

#include "cubist/runtime/tuner.hpp"

namespace cubist::runtime {

struct Verdict {
  std::vector<TuningReport::Result> results;  ///< Exactly one has `won`.
  bool lacked_memory;  ///< Whether a candidate failed for that, and so might win another time.
};

struct ContestRules {
  double budget_seconds;
  bool compiles_in_parallel = false;
  /// Whether random data stands in for every buffer, whose own contents are then never touched.
  bool has_decoys = false;
};

/// Checks each candidate against the first and times those that agree, all on scratch copies.
/// Throws what the first candidate throws. `title` is for messages.
Verdict hold_contest(const Stream& stream, const detail::Contest& contest,
                     const ContestRules& rules, const std::string& title);

}  // namespace cubist::runtime
