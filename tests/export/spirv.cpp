// The instructions and decorations that a SPIR-V module has, and those that it must not have.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <cubist/compile.hpp>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

// Numbers from the SPIR-V specification.
constexpr std::uint32_t op_type_int = 21;
constexpr std::uint32_t op_decorate = 71;
constexpr std::uint32_t op_member_decorate = 72;
constexpr std::uint32_t op_s_rem = 138;
constexpr std::uint32_t op_bit_reverse = 204;
constexpr std::uint32_t op_bit_count = 205;
constexpr std::uint32_t op_decorate_id = 332;
constexpr std::uint32_t relaxed_precision = 0;
constexpr std::uint32_t non_writable = 24;
constexpr std::uint32_t uniform_id = 27;
constexpr std::uint32_t no_contraction = 42;

using Operands = std::span<const std::uint32_t>;

std::vector<Operands> instructions(const CompiledKernel& kernel, std::uint32_t opcode) {
  std::vector<Operands> found;
  for (Operands rest = Operands(kernel.words).subspan(5); !rest.empty();
       rest = rest.subspan(rest[0] >> 16U)) {
    if ((rest[0] & 0xFFFFU) == opcode) found.push_back(rest.subspan(1, (rest[0] >> 16U) - 1));
  }
  return found;
}

std::ptrdiff_t decorated(const CompiledKernel& kernel, std::uint32_t opcode,
                         std::uint32_t decoration) {
  const std::size_t place = opcode == op_member_decorate ? 2 : 1;
  return std::ranges::count(instructions(kernel, opcode), decoration,
                            [&](Operands operands) { return operands[place]; });
}

/// The bits in the result of each such instruction.
std::vector<std::uint32_t> widths(const CompiledKernel& kernel, std::uint32_t opcode) {
  std::vector<std::uint32_t> found;
  for (const Operands operands : instructions(kernel, opcode)) {
    for (const Operands type : instructions(kernel, op_type_int)) {
      if (type[0] == operands[0]) found.push_back(type[1]);
    }
  }
  return found;
}

class SpirvModule : public testing::Test {
 protected:
  void SetUp() override { target_ = target_named("vulkan-1.2"); }

  template <auto Kernel, class Element>
  [[nodiscard]] CompiledKernel compile_on() const {
    return compile<Kernel>(target_, {.units = 64}, placeholder<Element>(), placeholder<Element>());
  }

  Target target_;
};

void count_and_reverse(Slice<const U64> in, Slice<U64> out) {
  out[0] = cast<U64>(popcount(in[0]));
  out[1] = cast<U64>(reverse_bits(cast<U8>(in[1])));
}

TEST_F(SpirvModule, CountsOtherWidthsOnlyWithMaintenance9) {
  const CompiledKernel without = compile_on<count_and_reverse, std::uint64_t>();
  EXPECT_THAT(widths(without, op_bit_count), testing::ElementsAre(32, 32));
  EXPECT_THAT(widths(without, op_bit_reverse), testing::ElementsAre(32));
  target_.features.add(Feature::any_width_popcount);
  target_.features.add(Feature::bit_reversal);
  const CompiledKernel with = compile_on<count_and_reverse, std::uint64_t>();
  EXPECT_THAT(widths(with, op_bit_count), testing::ElementsAre(64));
  EXPECT_THAT(widths(with, op_bit_reverse), testing::ElementsAre(8));
}

void add_bytes(Slice<const U8> in, Slice<U8> out) { out[unit_pos()] = in[unit_pos()] + in[0]; }

TEST_F(SpirvModule, NeedsNarrowIntegersOnlyToAccessThem) {
  constexpr std::uint32_t op_i_add = 128;
  const CompiledKernel widened = compile_on<add_bytes, std::uint8_t>();
  EXPECT_THAT(widths(widened, op_i_add), testing::ElementsAre(32));
  EXPECT_THAT(widened.features, testing::Contains("StorageBuffer8BitAccess"));
  target_.features = {};
  EXPECT_THAT((compile_on<add_bytes, std::uint8_t>().features),
              testing::Each(testing::Not(testing::HasSubstr("8"))));
}

void remainders(Slice<const I32> in, Slice<I32> out) { out[unit_pos()] = in[unit_pos()] % in[0]; }

TEST_F(SpirvModule, MarksWhatIsReadOnlyAndUniformAndHasNoSignedRemainder) {
  const CompiledKernel kernel = compile_on<remainders, int>();
  EXPECT_EQ(decorated(kernel, op_member_decorate, non_writable), 1);
  EXPECT_GT(decorated(kernel, op_decorate_id, uniform_id), 0);
  EXPECT_TRUE(instructions(kernel, op_s_rem).empty());
}

void two_precisions(Slice<const F32> in, Slice<F32> out) {
  out[0] = in[0] + in[1];
  out[1] = cast<F32>(cast<Flex32>(in[2]) * cast<Flex32>(in[3]));
  const FastMath fast;
  out[2] = in[4] + in[5];
}

TEST_F(SpirvModule, RelaxesOnlyFlex32AndFastMath) {
  const CompiledKernel kernel = compile_on<two_precisions, float>();
  EXPECT_EQ(decorated(kernel, op_decorate, relaxed_precision), 1);
  EXPECT_EQ(decorated(kernel, op_decorate, no_contraction), 2);
}

TEST_F(SpirvModule, NamesATypeThatTheTargetLacksAndItsLine) {
  target_.supports.int64 = false;
  EXPECT_THAT(
      ([&] { std::ignore = compile_on<count_and_reverse, std::uint64_t>(); }),
      testing::ThrowsMessage<Error>(testing::ContainsRegex("spirv.cpp:[0-9]+: .* support U64")));
}

void scan_and_vote(Slice<U32> data) {
  const U32 x = data[unit_pos()];
  data[unit_pos()] = plane_inclusive_sum(x) + cast<U32>(plane_ballot(x > 1));
}

TEST_F(SpirvModule, KeepsToItsPlaneInALargerSubgroupUnlessPlanesAreWhole) {
  constexpr std::uint32_t op_vector_extract_dynamic = 77;
  constexpr std::uint32_t op_group_non_uniform_i_add = 349;
  Target target = target_named("vulkan-1.2");
  for (const bool is_whole : {false, true}) {
    target.guarantees.whole_planes = is_whole;
    const CompiledKernel kernel =
        compile<scan_and_vote>(target, {.units = 64}, placeholder<std::uint32_t>());
    EXPECT_EQ(instructions(kernel, op_group_non_uniform_i_add).size(), is_whole ? 1 : 0);
    EXPECT_EQ(instructions(kernel, op_vector_extract_dynamic).empty(), is_whole);
  }
}

TEST_F(SpirvModule, RefusesATargetThatNoDeviceCouldHave) {
  const auto expect_refusal = [&](const std::string& message, const auto& change) {
    target_ = target_named("vulkan-1.2");
    change();
    expect_error(ErrorKind::invalid_argument, {message},
                 [&] { std::ignore = compile_on<remainders, int>(); });
  };
  const std::string impossible = "not that of vulkan-1.2";
  using enum Feature;
  for (const Feature feature : {bf16_conversion, fp8_conversion, saturating_arithmetic,
                                any_width_zero_counts, f16_matrices, fp8_matrices, async_copy}) {
    expect_refusal(impossible, [&] { target_.features.add(feature); });
  }
  expect_refusal(impossible, [&] { target_.supports.named_barriers = true; });
  expect_refusal(impossible, [&] { target_.matrix_tiles = {.size = 4, .opaque = true}; });
  expect_refusal(impossible, [&] { target_.supports = {.int64 = false, .float64 = true}; });
  expect_refusal("up to 32", [&] {
    target_.supports.int64 = false;
    target_.plane_size = 64;
  });
}

TEST_F(SpirvModule, TakesTheMatricesOfNvidiasDriver) {
  target_.matrix_tiles.opaque = true;
  target_.guarantees.whole_planes = true;
  for (const Feature feature :
       {Feature::f16_matrices, Feature::bf16_matrices, Feature::int8_matrices})
    target_.features.add(feature);
  EXPECT_FALSE((compile_on<remainders, int>().words.empty()));
}

void sum_products(Slice<const F32> in, Slice<F32> out) {
  const Slice<F16> tile = shared<F16>(256);
  PlaneMatrix<F16> left(MatrixUse::left, 16, 16);
  PlaneMatrix<F16> right(MatrixUse::right, 16, 16);
  PlaneMatrix<F32> sums(MatrixUse::accumulator, 16, 16);
  for (const Index step : range(in.size())) {
    tile[unit_pos()] = cast<F16>(in[step]);
    sync_cube();
    left.load(tile, 16);
    right.load(tile, 16);
    multiply_accumulate(sums, left, right);
    sync_cube();
  }
  sums.store(out, 16);
}

TEST_F(SpirvModule, KeepsTheLoopOfATiledProductRolled) {
  constexpr std::uint32_t op_loop_merge = 246;
  constexpr std::uint32_t dont_unroll = 2;
  const auto rolled_loops = [&] {
    const CompiledKernel kernel = compile_on<sum_products, float>();
    return std::ranges::count(instructions(kernel, op_loop_merge), dont_unroll,
                              [](Operands operands) { return operands[2]; });
  };
  target_.matrix_tiles.opaque = true;
  target_.guarantees.whole_planes = true;
  EXPECT_EQ(rolled_loops(), 0);
  target_.features.add(Feature::f16_matrices);
  EXPECT_EQ(rolled_loops(), 1);
}

TEST_F(SpirvModule, HasTheMatricesOfRdna3AndOfIntel) {
  constexpr std::uint32_t op_composite_extract = 81;
  constexpr std::uint32_t op_matrix_mul_add = 4459;
  target_.guarantees.whole_planes = true;
  target_.features.add(Feature::f16_matrices);
  const auto last_element = [&](const CompiledKernel& kernel) {
    return std::ranges::max(instructions(kernel, op_composite_extract), {}, &Operands::back).back();
  };
  const auto compile_for = [&](MatrixTiles tiles, int plane_size) {
    target_.matrix_tiles = tiles;
    target_.plane_size = plane_size;
    return compile_on<sum_products, float>();
  };
  EXPECT_EQ(last_element(compile_for({.opaque = true}, 32)), 7);
  EXPECT_EQ(last_element(compile_for({.opaque = true, .operand_copies = 2}, 32)), 15);
  const CompiledKernel intel = compile_for({.size = 8, .depth = 16, .opaque = true}, 8);
  EXPECT_EQ(last_element(intel), 15);
  EXPECT_EQ(instructions(intel, op_matrix_mul_add).size(), 4);
}

}  // namespace
}  // namespace cubist::test
