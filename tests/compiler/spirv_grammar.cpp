// The numbers and names that Cubist has beside Debian's old SPIR-V header, against Khronos's
// current one from conda-forge.

#define SPV_ENABLE_UTILITY_CODE

#include <gtest/gtest.h>

#include "compiler/shader/spirv/grammar.hpp"

namespace cubist::spirv {
namespace {

TEST(SpirvGrammar, AgreesWithKhronos) {
#if __has_include(<spirv/unified1/NonSemanticVkspReflection.h>)  // as only a recent release has
  for (const spv::Capability capability :
       {khr::bfloat16_type, khr::bfloat16_cooperative_matrix, khr::cooperative_matrix, khr::fma})
    EXPECT_EQ(name_of(capability), spv::CapabilityToString(capability));
  EXPECT_STREQ(spv::ExecutionModeToString(khr::maximally_reconverges), "MaximallyReconvergesKHR");
  EXPECT_STREQ(spv::OpToString(khr::op_fma), "OpFmaKHR");
  EXPECT_STREQ(spv::OpToString(khr::op_type_cooperative_matrix), "OpTypeCooperativeMatrixKHR");
  EXPECT_STREQ(spv::OpToString(khr::op_cooperative_matrix_load), "OpCooperativeMatrixLoadKHR");
  EXPECT_STREQ(spv::OpToString(khr::op_cooperative_matrix_store), "OpCooperativeMatrixStoreKHR");
  EXPECT_STREQ(spv::OpToString(khr::op_cooperative_matrix_mul_add), "OpCooperativeMatrixMulAddKHR");
  EXPECT_STREQ(spv::FPEncodingToString(spv::FPEncoding{khr::bfloat16_encoding}), "BFloat16KHR");
  using Layout = spv::CooperativeMatrixLayout;
  EXPECT_STREQ(spv::CooperativeMatrixLayoutToString(Layout{khr::row_major}), "RowMajorKHR");
  EXPECT_STREQ(spv::CooperativeMatrixLayoutToString(Layout{khr::column_major}), "ColumnMajorKHR");
#else
  GTEST_SKIP() << "conda-forge's spirv-headers is not installed";
#endif
}

}  // namespace
}  // namespace cubist::spirv
