#pragma once

#include "compiler/llvm/cpu/plane.hpp"

namespace cubist::cpu {

/// How many of the cube's first units have work in a stretch that is all under one branch, such as
/// `if_ (unit_pos() < n)` or `if_ (plane_pos() == 0)`. It is an `i64`, and at most `units`.
llvm::Value* working_units(const Plane& plane, ir::EachPlaneOp stretch, unsigned units);

}  // namespace cubist::cpu
