#include "compiler/shader/spirv/grammar.hpp"

#include <map>
#include <string>

#include "cubist/error.hpp"

namespace cubist::spirv {

std::string_view name_of(spv::Capability capability) {
  // clang-format off
#define CUBIST_NAMED(name) {spv::Capability::name, #name}
  static const auto& names = *new std::map<spv::Capability, std::string_view>{
      CUBIST_NAMED(Shader), CUBIST_NAMED(Float16), CUBIST_NAMED(Float64), CUBIST_NAMED(Int8),
      CUBIST_NAMED(Int16), CUBIST_NAMED(Int64), CUBIST_NAMED(Int64Atomics),
      CUBIST_NAMED(GroupNonUniform), CUBIST_NAMED(GroupNonUniformArithmetic),
      CUBIST_NAMED(GroupNonUniformBallot), CUBIST_NAMED(GroupNonUniformShuffle),
      CUBIST_NAMED(StorageBuffer8BitAccess), CUBIST_NAMED(StorageBuffer16BitAccess),
      CUBIST_NAMED(PhysicalStorageBufferAddresses), CUBIST_NAMED(VulkanMemoryModel),
      CUBIST_NAMED(DenormPreserve), CUBIST_NAMED(SignedZeroInfNanPreserve),
      CUBIST_NAMED(RoundingModeRTE), CUBIST_NAMED(AtomicFloat32AddEXT),
      CUBIST_NAMED(AtomicFloat64AddEXT), CUBIST_NAMED(WorkgroupMemoryExplicitLayoutKHR),
      CUBIST_NAMED(WorkgroupMemoryExplicitLayout8BitAccessKHR),
      CUBIST_NAMED(WorkgroupMemoryExplicitLayout16BitAccessKHR),
      {khr::bfloat16_type, "BFloat16TypeKHR"}, {khr::cooperative_matrix, "CooperativeMatrixKHR"},
      {khr::bfloat16_cooperative_matrix, "BFloat16CooperativeMatrixKHR"}, {khr::fma, "FMAKHR"}};
#undef CUBIST_NAMED
  // clang-format on
  if (const auto known = names.find(capability); known != names.end()) return known->second;
  throw Error(ErrorKind::internal, "SPIR-V's capability " +
                                       std::to_string(static_cast<unsigned>(capability)) +
                                       " has no name\n  this is a bug in Cubist");
}

}  // namespace cubist::spirv
