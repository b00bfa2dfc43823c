#pragma once

#include <string>
#include <vector>

#include "cubist/runtime/tuner.hpp"

namespace cubist::runtime {

/// Checks each candidate against the first and times those that agree, all on scratch copies.
/// Exactly one has `won`. Throws what the first candidate throws. `title` is for messages.
std::vector<TuningReport::Result> hold_contest(const Stream& stream, const detail::Contest& contest,
                                               const std::string& title);

}  // namespace cubist::runtime
