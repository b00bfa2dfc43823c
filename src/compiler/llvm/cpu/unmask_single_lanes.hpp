#pragma once

#include <llvm/IR/Function.h>

namespace cubist::cpu {

/// Makes each masked store of one constant lane a plain store, for
/// `Workaround::unmask_single_lane_stores`. This must follow the optimiser.
void unmask_single_lanes(llvm::Function& function);

}  // namespace cubist::cpu
