#pragma once

#include <cstddef>
#include <functional>

#include <cubist/runtime/device.hpp>

namespace cubist::bench {

inline constexpr double fusion_target = 0.9;

/// Runs a chain of eight operations through examples/fusion and checks the result. Gives what runs
/// it again, which moves as many bytes as a copy of `copied_floats` does.
std::function<void()> checked_fusion(const Device& device, std::size_t copied_floats);

}  // namespace cubist::bench
