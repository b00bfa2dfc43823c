// What is used many times is emitted once, in every language.

#include <string>

#include <cubist/compile.hpp>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

class CodeSize : public testing::TestWithParam<std::string> {
 protected:
  /// The code that 64 uses take, as a multiple of what one takes.
  template <auto Kernel>
  static double growth() {
    const auto size_with = [](int uses) {
      const CompiledKernel kernel =
          compile<Kernel>(target_named(GetParam()), {.units = 64}, placeholder<float>(), uses);
      return static_cast<double>(kernel.text.size() + kernel.words.size());
    };
    return size_with(64) / size_with(1);
  }
};

void sum_routines(Slice<F32> io, Comptime<int> uses) {
  const F32 x = io[unit_pos()];
  F32 sum = 0;
  for (int k = 0; k < *uses; ++k) sum += sin(x + k) + tgamma(x + k);
  io[unit_pos()] = sum;
}

TEST_P(CodeSize, OfLargeRoutines) { EXPECT_LT(growth<sum_routines>(), 16); }

void take_minima(Slice<Atomic<F32>> least, Comptime<int> uses) {
  for (int k = 0; k < *uses; ++k) least[k].fetch_min(cast<F32>(unit_pos()));
}

TEST(CodeSizeOfWgsl, HasOneLoopForManyEmulatedAtomics) {
  const std::string text =
      compile<take_minima>(target_named("browser"), {.units = 64}, placeholder<float>(), 108).text;
  const std::size_t first = text.find("atomicCompareExchangeWeak");
  ASSERT_NE(first, std::string::npos);
  EXPECT_EQ(text.rfind("atomicCompareExchangeWeak"), first);
}

INSTANTIATE_TEST_SUITE_P(, CodeSize, testing::Values("sm_90", "vulkan-1.2", "browser"),
                         [](const auto& info) {
                           return info.param.substr(0, info.param.find('-'));
                         });

}  // namespace
}  // namespace cubist::test
