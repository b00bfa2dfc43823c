#pragma once

// SPIR-V's enumerators.

#include <spirv/unified1/GLSL.std.450.h>

#include <spirv/unified1/spirv.hpp11>
#include <string_view>

namespace cubist::spirv {

/// Those of the KHR extensions that Debian 12's header is too old to have.
namespace khr {

inline constexpr spv::Capability bfloat16_type{5116};
inline constexpr spv::Capability bfloat16_cooperative_matrix{5118};
inline constexpr spv::Capability cooperative_matrix{6022};
inline constexpr spv::Capability fma{6030};
inline constexpr spv::ExecutionMode maximally_reconverges{6023};
inline constexpr spv::Op op_fma{4427};
inline constexpr spv::Op op_type_cooperative_matrix{4456};
inline constexpr spv::Op op_cooperative_matrix_load{4457};
inline constexpr spv::Op op_cooperative_matrix_store{4458};
inline constexpr spv::Op op_cooperative_matrix_mul_add{4459};
inline constexpr unsigned bfloat16_encoding = 0;
inline constexpr unsigned row_major = 0;
inline constexpr unsigned column_major = 1;
inline constexpr unsigned all_matrices_signed = 0xF;

}  // namespace khr

/// As the specification spells it. Throws for one that the generator is not known to use.
std::string_view name_of(spv::Capability capability);

}  // namespace cubist::spirv
