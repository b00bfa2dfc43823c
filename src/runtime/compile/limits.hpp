#pragma once

// The limits of a target that the runtime checks. In an error, `who` stands for the target.

#include <cstdint>
#include <string>

#include "cubist/runtime/grid.hpp"
#include "cubist/target.hpp"
#include "trace/record/record.hpp"

namespace cubist::runtime {

/// The units in the whole grid. Throws if the target cannot run it.
std::uint64_t count_units(const Grid& grid, const Target& target, const std::string& who,
                          bool splits_cubes = false);

void require_room_for_arguments(const trace::Record& record, const Target& target,
                                const std::string& who);

}  // namespace cubist::runtime
