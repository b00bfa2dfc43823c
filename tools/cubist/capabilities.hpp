#pragma once

// What a target can do, as JSON objects of booleans under the names that `target.hpp` uses.

#include "cubist/target.hpp"
#include "report.hpp"

namespace cubist::command {

Json flags_of(Features features);
Json flags_of(const Support& support);
Json flags_of(const Guarantees& guarantees);

}  // namespace cubist::command
