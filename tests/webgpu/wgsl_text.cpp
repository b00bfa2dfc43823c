// What the WGSL of a kernel says. It needs no device.

#include <optional>

#include <cubist/compile.hpp>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

template <auto Kernel, class... Arguments>
CompiledKernel compiled(std::string_view target, const Arguments&... arguments) {
  return compile<Kernel>(target_named(target), {.units = 64, .flat_grid = true}, arguments...);
}
template <auto Kernel, class... Arguments>
std::string wgsl_of(const Arguments&... arguments) {
  return compiled<Kernel>("browser", arguments...).text;
}

void scale(Slice<const F32> in, Slice<F32> unwritten, Slice<F32> unused, Slice<F32> out, F32 by) {
  out[absolute_pos()] = (in[absolute_pos()] + unwritten[unused.size()]) * by;
}

TEST(Wgsl, BindsEachBufferByHowItIsAccessed) {
  const auto buffer = [] { return placeholder<float>(); };
  const std::string text = wgsl_of<scale>(buffer(), buffer(), buffer(), buffer(), 2.0F);
  EXPECT_THAT(text,
              HasSubstr("@group(0) @binding(0) var<uniform> arguments: Arguments;\n"
                        "@group(0) @binding(1) var<storage, read> buffer0: array<f32>;\n"
                        "@group(0) @binding(2) var<storage, read> buffer1: array<f32>;\n"
                        "@group(0) @binding(3) var<storage, read_write> buffer3: array<f32>;\n"
                        "\n@compute @workgroup_size(64)\n"
                        "fn main(@builtin(local_invocation_index) unit: u32, "
                        "@builtin(workgroup_id) cube: vec3<u32>) {\n"));
  EXPECT_THAT(text, ContainsRegex("struct Arguments \\{[^}]* length2: u32,[^}]* scalar0: f32,\n}"));
  EXPECT_THAT(text, Not(HasSubstr("enable")));
}

void copy(Slice<const Numbers> in, Slice<Numbers> out) { out[absolute_pos()] = in[absolute_pos()]; }

std::string copy_of(Element element, int width) {
  return wgsl_of<copy>(placeholder({element}).vectorized(width),
                       placeholder({element}).vectorized(width));
}

TEST(Wgsl, MovesFp8VectorsAsWholeWords) {
  for (const auto& [width, words] : {std::pair{4, "u32"}, {8, "vec2<u32>"}, {16, "vec4<u32>"}}) {
    const std::string text = copy_of(Element::e4m3, width);
    EXPECT_THAT(text, HasSubstr("buffer0: array<" + std::string(words) + ">;"));
    EXPECT_THAT(text, HasSubstr("buffer1: array<" + std::string(words) + ">;"));
    EXPECT_THAT(text, Not(ContainsRegex("atomic|255u|<< 8u"))) << width;
  }
}

TEST(Wgsl, StoresLessThanAWordByAtomics) {
  const std::string text = copy_of(Element::e4m3, 2);
  EXPECT_THAT(text, HasSubstr("var<storage, read> buffer0: array<u32>;"));
  EXPECT_THAT(text, HasSubstr("buffer1: array<atomic<u32>>;"));
  EXPECT_THAT(text, ContainsRegex("atomicAnd\\(&buffer1.*atomicOr\\(&buffer1"));
}

TEST(Wgsl, MovesSixteenBytesAtOnce) {
  EXPECT_THAT(copy_of(Element::f32, 4), HasSubstr("buffer1: array<vec4<f32>>;"));
  EXPECT_THAT(copy_of(Element::f32, 16), HasSubstr("buffer1: array<vec4<f32>>;"));
  EXPECT_THAT(copy_of(Element::f16, 8), HasSubstr("buffer1: array<vec4<u32>>;"));
}

void flag_after_tile(Slice<Vec<F32, 4>> io) {
  const auto tile = shared<Vec<F32, 4>>(64);
  tile[unit_pos()] = io[unit_pos()];
  sync_cube();
  const Vec<F32, 4> other = tile[63 - unit_pos()];
  sync_cube();
  const auto flag = shared<Atomic<U32>>(1);
  flag[0].store(1);
  io[unit_pos()] = other * cast<F32>(flag[0].load());
}

TEST(Wgsl, KeepsAFlagApartFromTheVectorsWhosePlaceItCouldTake) {
  const std::string text = wgsl_of<flag_after_tile>(placeholder({Element::f32}, 256));
  EXPECT_THAT(text, HasSubstr("array<vec4<f32>, 64>;"));
  EXPECT_THAT(text, HasSubstr("array<atomic<u32>, 1>;"));
}

TEST(Wgsl, GivesArgumentsInOneAllocationOneBinding) {
  const AnyBuffer whole = placeholder({Element::i32}, 64);
  const CompiledKernel kernel =
      compiled<copy>("browser", whole.subbuffer(0, 8), whole.subbuffer(32, 8));
  EXPECT_EQ(kernel.buffers[0].binding, 1);
  EXPECT_EQ(kernel.buffers[1].binding, 1);
  EXPECT_THAT(kernel.text, Not(HasSubstr("@binding(2)")));
}

void stage(Slice<I32> out, Comptime<int> count) {
  const Slice<I32> tile = shared<I32>(*count);
  const auto least = shared<Atomic<I32>>(1);
  tile[unit_pos()] = out[unit_pos()];
  least[0].fetch_min(out[0]);
  sync_cube();
  out[unit_pos()] = tile[unit_pos() ^ 1] + least[0].load();
}

TEST(Wgsl, ReportsAndChecksItsWorkgroupMemory) {
  const CompiledKernel kernel = compiled<stage>("browser", placeholder<int>(), 65);
  EXPECT_THAT(kernel.text, ContainsRegex("var<workgroup> shared.: array<u32, 65>;"));
  EXPECT_THAT(kernel.text, ContainsRegex("var<workgroup> shared.: array<atomic<i32>, 1>;"));
  EXPECT_THAT(kernel.text, HasSubstr(": 288 bytes of workgroup memory\n"));
  EXPECT_EQ(kernel.shared_bytes, 288);
  expect_error(ErrorKind::limit_exceeded, {"16388", "16384"},
               [] { wgsl_of<stage>(placeholder<int>(), 4096); });
}

void vote(Slice<I32> out) {
  if_ (plane_any(out[unit_pos()] > 0) && plane_elect()) out[0] = plane_broadcast(out[1], 1);
}

TEST(Wgsl, OnlyChromiumEnablesSubgroups) {
  const CompiledKernel standard = compiled<vote>("browser", placeholder<int>());
  EXPECT_THAT(standard.text,
              HasSubstr("\nenable subgroups;\ndiagnostic(off, subgroup_uniformity);\n\nstruct"));
  EXPECT_THAT(standard.text, Not(HasSubstr("u64")));
  EXPECT_THAT(compiled<vote>("wgpu", placeholder<int>()).text,
              testing::AllOf(HasSubstr("subgroupBallot("), Not(HasSubstr("enable"))));
}

void wait_if_asked(Slice<I32> out) {
  if_ (assume_uniform(out[0]) > 0) sync_cube();
}

TEST(Wgsl, OnlyChromiumNeedsProofOfUniformity) {
  EXPECT_THAT(wgsl_of<wait_if_asked>(placeholder<int>()), HasSubstr("workgroupUniformLoad(&"));
  EXPECT_THAT(compiled<wait_if_asked>("wgpu", placeholder<int>()).text,
              Not(HasSubstr("var<workgroup>")));
}

void wait_in_part(Slice<I32> out) {
  if_ (unit_pos() > 3) return;
  blame_next_line();
  sync_plane();
  out[0] = 1;
}

void widen(Slice<I32> out) {
  blame_next_line();
  out[0] = cast<I32>(cast<F64>(out[1]) / 3);
}

TEST(Wgsl, RefusesWhatABrowserLacksAtItsLine) {
  expect_error_at_line(ErrorKind::unsupported, {"sync_plane()"},
                       [] { wgsl_of<wait_in_part>(placeholder<int>()); });
  expect_error_at_line(ErrorKind::unsupported, {"F64"}, [] { wgsl_of<widen>(placeholder<int>()); });
}

void compare_long(Slice<I32> out, I64 limit) {
  blame_next_line();
  out[0] = cast<I32>(limit < 7);
}

TEST(Wgsl, RefusesAWideOperandAtTheLineThatUsesIt) {
  expect_error_at_line(ErrorKind::unsupported, {"I64"},
                       [] { wgsl_of<compare_long>(placeholder<int>(), 5); });
}

void nest_loops(Slice<I32> data, Comptime<int> depth) {
  if (*depth == 0) {
    data[0] += 1;
    return;
  }
  I32 trips = 0;
  while_ (trips < data[1]) {
    trips += 1;
    if_ (data[2] == *depth) continue;
    nest_loops(data, *depth - 1);
  }
}

TEST(Wgsl, RefusesToNestDeeperThanItsDialectAllows) {
  EXPECT_THAT(wgsl_of<nest_loops>(placeholder<int>(), 28), HasSubstr("loop {"));
  expect_error(ErrorKind::limit_exceeded, {"wgsl_text.cpp:", "62 deep", "allows 61"},
               [] { wgsl_of<nest_loops>(placeholder<int>(), 30); });
  EXPECT_THAT(compiled<nest_loops>("wgpu", placeholder<int>(), 30).text, HasSubstr("loop {"));
}

void scale_halves(Slice<F16> values) {
  values[unit_pos()] *= cast<F16>(plane_sum(cast<F32>(unit_pos())));
}

TEST(Wgsl, EnablesF16OnlyToStoreSingleHalves) {
  Target target = target_named("browser");
  const AnyBuffer halves = placeholder({Element::f16});
  EXPECT_THAT(compile<scale_halves>(target, {}, halves.as<half>()).text, Not(HasSubstr("f16")));
  target.features.add(Feature::f16_conversion);
  const CompiledKernel native = compile<scale_halves>(target, {}, halves.as<half>());
  EXPECT_THAT(native.text, HasSubstr("\nenable f16;\nenable subgroups;\n"));
  EXPECT_THAT(native.text, testing::AllOf(HasSubstr("array<f16>"), Not(HasSubstr("atomic"))));
  EXPECT_THAT(native.features, testing::ElementsAre("shader-f16", "subgroups"));
  // A copy must keep every bit of a NaN.
  EXPECT_THAT(compile<copy>(target, {}, halves, placeholder({Element::f16})).text,
              Not(HasSubstr("f16")));
}

void dot_product(Slice<F32> data) {
  F32 total = data[0];
  for (const Index k : range(data.size())) total += data[k] * data[k + 1];
  data[0] = total;
}

TEST(Wgsl, HidesNothingInAChainOfProducts) {
  Target fusing = target_named("browser");
  fusing.features.add(Feature::fused_fma);
  // The total is hidden once, between the unrolled loop and the one for the remainder.
  const auto hides_in_a_loop = testing::ContainsRegex("\n    [^\n]*arguments\\.zero");
  EXPECT_THAT(compile<dot_product>(fusing, {}, placeholder<float>()).text,
              testing::AllOf(HasSubstr("fma("), Not(hides_in_a_loop)));
}

void round_by_adding(Slice<F32> out, Comptime<bool> is_fast) {
  std::optional<FastMath> fast;
  if (*is_fast) fast.emplace();
  out[0] = (out[1] + 12582912) - 12582912;
}

TEST(Wgsl, HidesASumFromTheDriverUnlessItMayReassociate) {
  EXPECT_THAT(wgsl_of<round_by_adding>(placeholder<float>(), false), HasSubstr("+ arguments.zero"));
  EXPECT_THAT(wgsl_of<round_by_adding>(placeholder<float>(), true),
              Not(HasSubstr("arguments.zero")));
}

void compare_loads(Slice<const F32> in, Index count, Slice<U32> out) {
  out[0] = cast<U32>(in[unit_pos()] <= in.subslice(0, count)[unit_pos()]);
}

TEST(Wgsl, HidesThatTwoLoadsDifferOnlyInTheirGuards) {
  EXPECT_THAT(wgsl_of<compare_loads>(placeholder<float>(), 4, placeholder<std::uint32_t>()),
              HasSubstr(">> arguments.zero"));
}

void residual(Slice<F32> out) { out[0] = fma(out[1] * 0.3F, -3.0F, out[1]); }

TEST(Wgsl, KeepsTheDriverFromMergingConstantFactors) {
  Target fusing = target_named("browser");
  fusing.features.add(Feature::fused_fma);
  EXPECT_THAT(compile<residual>(fusing, {}, placeholder<float>()).text,
              ContainsRegex("\\+ arguments.zero;\n[^\n]* fma\\(bitcast<f32>"));
}

void remark(Slice<I32> out) {
  comment("one\ntwo\rbreak;\xE2\x80\xA8\xFF");
  out[0] = 1;
}

TEST(Wgsl, KeepsACommentAComment) {
  EXPECT_THAT(wgsl_of<remark>(placeholder<int>()),
              HasSubstr("  // one\n  // two\\0Dbreak;\\E2\\80\\A8\\FF\n"));
}

}  // namespace
}  // namespace cubist::test
