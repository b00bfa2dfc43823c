#pragma once

// Compiling what some work would launch, without running it. The kernels are recorded on the
// calling thread. What fails is left for a real run to report.

#include <cstddef>
#include <functional>
#include <memory>

#include "cubist/runtime/tuner.hpp"

namespace cubist::runtime {

/// Compiles some of a contest's candidates side by side, and waits.
void compile_candidates(const Stream& stream, const detail::Contest& contest, std::size_t first,
                        std::size_t count);

/// Each compile holds `token` until it ends.
void compile_in_background(const std::function<void()>& work,
                           const std::shared_ptr<const void>& token);

/// Whether all its kernels are in memory, or are compiling. It records none.
bool is_at_hand(const std::function<void()>& work);

}  // namespace cubist::runtime
