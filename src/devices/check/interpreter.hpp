#pragma once

#include "devices/check/program.hpp"
#include "devices/check/reporter.hpp"
#include "hal/device.hpp"

namespace cubist::check {

/// Runs one launch to its end: cube after cube, and in a cube each plane up to the next barrier.
void interpret(const Program& program, const hal::Dispatch& dispatch, Findings& findings);

}  // namespace cubist::check
