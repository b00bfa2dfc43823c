#pragma once

#include "compiler/compiler.hpp"
#include "compiler/shader/wgsl/profile.hpp"

namespace cubist::wgsl {

inline constexpr std::string_view entry_point = "main";
/// A flat grid may be dispatched as rows of this many workgroups, since one axis is short.
inline constexpr std::uint64_t cubes_in_a_row = 1U << 15U;
/// The bytes of a bound range must be a multiple of this, the widest element.
inline constexpr std::uint64_t binding_granule = 16;

/// Everything is in group 0: a uniform struct of arguments at binding 0, and then the storage
/// buffers.
compiler::Compiler compiler_for(const Profile& profile);

}  // namespace cubist::wgsl
