// What `compile` says about a kernel, and what it refuses.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <cubist/compile.hpp>

#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Field = CompiledKernel::Field;
using Kind = Field::Kind;

void reverse_scaled(Slice<const F32> in, F32 scale, Slice<Vec<F32>> out, U32 shift) {
  auto tile = shared<F32>(64);
  tile[unit_pos()] = in[absolute_pos()];
  sync_cube();
  out[absolute_pos() + shift] += tile[63 - unit_pos()] * scale;
}

CompiledKernel compile_example(const Target& target, const CompileOptions& options) {
  return compile<reverse_scaled>(target, options, placeholder<float>(), 1.5F,
                                 placeholder<float>().vectorized(4), 7U);
}

void copy(Slice<const U32> in, Slice<U32> out) { out[absolute_pos()] = in[absolute_pos()]; }

CompiledKernel compile_copy(const Target& target, const CompileOptions& options = {.units = 64}) {
  return compile<copy>(target, options, placeholder<std::uint32_t>(), placeholder<std::uint32_t>());
}

TEST(Compile, EveryTargetDescribesTheParameters) {
  for (const std::string& name : target_names()) {
    SCOPED_TRACE(name);
    const CompiledKernel kernel = compile_example(target_named(name), {.units = {8, 8}});
    EXPECT_EQ(kernel.name, "reverse_scaled");
    EXPECT_EQ(kernel.units, Extent(8, 8));
    EXPECT_EQ(kernel.index_bits, 32);
    EXPECT_EQ(kernel.shared_bytes, 256);
    ASSERT_EQ(kernel.buffers.size(), 2);
    EXPECT_EQ(kernel.buffers[0].type, Type{Element::f32});
    EXPECT_EQ(kernel.buffers[1].type, (Type{Element::f32, 4}));
    EXPECT_FALSE(kernel.buffers[0].writable);
    EXPECT_TRUE(kernel.buffers[1].writable);
    EXPECT_EQ(kernel.buffers[1].alignment, 16);
    EXPECT_NE(kernel.buffers[0].alias_group, kernel.buffers[1].alias_group);
    ASSERT_EQ(kernel.scalars.size(), 2);
    EXPECT_EQ(kernel.scalars[0].bits, std::bit_cast<std::uint32_t>(1.5F));
    EXPECT_EQ(kernel.scalars[1].type, Type{Element::u32});
    for (const Field& field : kernel.fields) {
      EXPECT_LE(field.offset + field.bytes, kernel.argument_bytes);
    }
  }
}

TEST(Compile, PtxTakesAWordForEachField) {
  const CompiledKernel kernel = compile_example(target_named("sm_90"), {.units = {8, 8}});
  EXPECT_EQ(kernel.format, CodeFormat::ptx);
  EXPECT_THAT(kernel.text, HasSubstr(".target sm_90"));
  EXPECT_THAT(kernel.text, HasSubstr(".entry " + kernel.entry + "("));
  EXPECT_THAT(kernel.text, HasSubstr(".reqntid 64"));
  EXPECT_THAT(kernel.fields,
              ElementsAre(Field{Kind::cube_count, 0, 0, 8}, Field{Kind::cube_count, 1, 8, 8},
                          Field{Kind::cube_count, 2, 16, 8}, Field{Kind::first_cube, 0, 24, 8},
                          Field{Kind::first_cube, 1, 32, 8}, Field{Kind::first_cube, 2, 40, 8},
                          Field{Kind::address, 0, 48, 8}, Field{Kind::length, 0, 56, 8},
                          Field{Kind::address, 1, 64, 8}, Field{Kind::length, 1, 72, 8},
                          Field{Kind::scalar, 0, 80, 8}, Field{Kind::scalar, 1, 88, 8}));
  EXPECT_EQ(kernel.argument_bytes, 96);
  EXPECT_THAT(kernel.text, HasSubstr(".ptr .global .align 1 " + kernel.entry + "_param_8,"));
  EXPECT_THAT(kernel.text, HasSubstr("_param_11\n)"));
}

void sum_planes(Slice<const U32> /*unused*/, Slice<U32> in, Slice<U32> out, U32 bias) {
  out[unit_pos()] = plane_sum(in[unit_pos()]) + bias;
}

CompiledKernel compile_sums(const Target& target) {
  const auto words = [] { return placeholder<std::uint32_t>(); };
  return compile<sum_planes>(target, {.units = 64}, words(), words(), words(), 0U);
}

TEST(Compile, WgslBindsWhatIsAccessed) {
  const CompiledKernel kernel = compile_sums(target_named("browser"));
  EXPECT_EQ(kernel.format, CodeFormat::wgsl);
  EXPECT_THAT(kernel.text, HasSubstr("@workgroup_size(64)\nfn " + kernel.entry + "("));
  EXPECT_EQ(kernel.buffers[0].binding, std::nullopt);
  EXPECT_EQ(kernel.buffers[1].binding, 1U);
  EXPECT_FALSE(kernel.buffers[1].writable);
  EXPECT_THAT(kernel.text, HasSubstr("@binding(1) var<storage, read> buffer1"));
  EXPECT_EQ(kernel.buffers[2].binding, 2U);
  EXPECT_TRUE(kernel.buffers[2].writable);
  EXPECT_THAT(kernel.text, HasSubstr("@binding(2) var<storage, read_write> buffer2"));
}

TEST(Compile, WgslFieldsAreTheMembersOfItsStruct) {
  const CompiledKernel kernel = compile_sums(target_named("browser"));
  const std::array names{"zero",   "cube_count", "first_cube", "address",
                         "offset", "length",     "scalar"};
  std::string members;
  for (std::size_t offset = 0; const Field& field : kernel.fields) {
    members += std::string("  ") + names.at(static_cast<std::size_t>(field.kind)) +
               (field.kind == Kind::zero ? "" : std::to_string(field.number)) + ": u32,\n";
    EXPECT_EQ(field.offset, std::exchange(offset, offset + 4));
  }
  EXPECT_THAT(members, HasSubstr("length2"));
  EXPECT_THAT(kernel.text, HasSubstr("struct Arguments {\n" + members + "}"));
  EXPECT_EQ(kernel.argument_bytes % 16, 0);
}

TEST(Compile, WgslComesInTwoDialects) {
  const CompiledKernel for_browser = compile_sums(target_named("browser"));
  const CompiledKernel for_wgpu = compile_sums(target_named("wgpu"));
  EXPECT_THAT(for_browser.text, HasSubstr("enable subgroups;"));
  EXPECT_THAT(for_wgpu.text, Not(HasSubstr("enable subgroups;")));
  EXPECT_THAT(for_browser.features, ElementsAre("subgroups"));
  EXPECT_THAT(for_wgpu.features, ElementsAre("subgroups"));
  EXPECT_THAT(compile_copy(target_named("browser")).features, ElementsAre());
}

TEST(Compile, OverlappingBuffersShareAWgslBinding) {
  const Buffer<std::uint32_t> whole = placeholder<std::uint32_t>();
  const CompiledKernel kernel = compile<copy>(target_named("browser"), {.units = 64}, whole, whole);
  EXPECT_EQ(kernel.buffers[0].binding, 1U);
  EXPECT_EQ(kernel.buffers[1].binding, 1U);
  EXPECT_TRUE(kernel.buffers[0].writable);
}

void double_it(Slice<F64> data) {
  blame_next_line();
  data[0] *= 2;
}

void to_halves(Slice<const I32> in, Slice<F16> out) { out[0] = cast<F16>(in[0]); }

TEST(Compile, IntegersBecomeSmallFloatsWithout64BitTypes) {
  EXPECT_NO_THROW((void)compile<to_halves>(target_named("browser"), {}, placeholder<int>(),
                                           placeholder({Element::f16})));
}

TEST(Compile, OnlyWgpuMayBeGiven64BitTypes) {
  const auto compile_for = [](const Target& target) {
    return compile<double_it>(target, {}, placeholder<double>());
  };
  const auto widened = [](Target target) {
    target.supports.int64 = target.supports.float64 = true;
    return target;
  };
  const Target browser = target_named("browser");
  expect_error_at_line(ErrorKind::unsupported, {"F64"}, [&] { compile_for(browser); });
  expect_error(ErrorKind::unsupported, {"Index of 64 bits"},
               [&] { compile_copy(browser, {.units = 64, .wide_index = true}); });
  expect_error(ErrorKind::invalid_argument, {"not that of chromium"},
               [&] { compile_for(widened(browser)); });
  EXPECT_THAT(compile_for(widened(target_named("wgpu"))).text, HasSubstr("f64"));
}

void look_up(Slice<U32> out) {
  std::vector<std::uint32_t> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0x04030201U);
  out[unit_pos()] = constants<U32>(numbers)[out[unit_pos()]];
}

CompiledKernel expect_table(const Target& target) {
  CompiledKernel kernel = compile<look_up>(target, {.units = 8}, placeholder<std::uint32_t>());
  const std::vector<std::uint8_t>& bytes = kernel.tables.at(0).bytes;
  EXPECT_GE(bytes.size(), 4000);
  EXPECT_THAT(std::vector(bytes.begin(), bytes.begin() + 5), ElementsAre(1, 2, 3, 4, 2));
  return kernel;
}

TEST(Compile, WgslBindsALargeTable) {
  const CompiledKernel kernel = expect_table(target_named("browser"));
  EXPECT_EQ(kernel.tables[0].binding, 2U);
  EXPECT_THAT(kernel.text, HasSubstr("@binding(2) var<storage, read> table"));
  EXPECT_EQ(nlohmann::json::parse(kernel.json())["tables"][0]["bytes"], kernel.tables[0].bytes);
}

class Spirv : public testing::Test {
 protected:
  void SetUp() override { target_ = target_named("vulkan-1.2"); }

  Target target_;
};

TEST_F(Spirv, FieldsAreWhereTheModuleHasThem) {
  const CompiledKernel kernel = compile_example(target_, {.units = 64});
  EXPECT_EQ(kernel.format, CodeFormat::spirv);
  EXPECT_EQ(kernel.words.at(0), 0x07230203);
  EXPECT_EQ(kernel.entry, "main");
  EXPECT_FALSE(kernel.arguments_by_address);
  EXPECT_THAT(kernel.fields, testing::IsSupersetOf(
                                 {Field{Kind::address, 0, 0, 8}, Field{Kind::address, 1, 8, 8}}));
  for (std::uint32_t member = 0; const Field& field : kernel.fields) {
    constexpr std::uint32_t offset_decoration = 35;
    const std::array operands{member++, offset_decoration,
                              static_cast<std::uint32_t>(field.offset)};
    EXPECT_FALSE(std::ranges::search(kernel.words, operands).empty()) << field.offset;
  }
}

TEST_F(Spirv, ListsOnlyTheCapabilitiesInUse) {
  EXPECT_THAT(compile_copy(target_).features,
              testing::UnorderedElementsAre("Shader", "VulkanMemoryModel",
                                            "PhysicalStorageBufferAddresses"));
  target_.guarantees.whole_planes = target_.guarantees.planes_reconverge = true;
  EXPECT_THAT(compile_sums(target_).features,
              testing::IsSupersetOf({"GroupNonUniformShuffle", "SPV_KHR_maximal_reconvergence",
                                     "computeFullSubgroups"}));
}

TEST_F(Spirv, TakesATableByAddress) {
  EXPECT_THAT(expect_table(target_).fields,
              testing::Contains(testing::Field(&Field::kind, Kind::table)));
}

void store_all(Slice<U32> out, std::vector<U32> numbers) {
  for (int k = 0; const U32& number : numbers) out[k++] = number;
}

TEST_F(Spirv, ManyArgumentsGoByAddress) {
  const CompiledKernel kernel =
      compile<store_all>(target_, {}, placeholder<std::uint32_t>(), std::vector<U32>(40, 0U));
  EXPECT_TRUE(kernel.arguments_by_address);
  EXPECT_EQ(kernel.argument_bytes, 8 + 4 + (40 * 4));
}

TEST(Compile, OptionsChooseTheGridAndTheIndex) {
  const Target target = target_named("sm_90");
  EXPECT_THAT(compile_copy(target).text, HasSubstr("%ctaid.y"));
  EXPECT_THAT(compile_copy(target, {.units = 64, .flat_grid = true}).text,
              Not(HasSubstr("%ctaid.y")));
  EXPECT_EQ(compile_copy(target, {.units = 64, .wide_index = true}).index_bits, 64);
}

TEST(Compile, UncheckedCodeComparesNoIndex) {
  const Target target = target_named("sm_90");
  EXPECT_THAT(compile_copy(target).text, HasSubstr("setp"));
  EXPECT_THAT(compile_unchecked<copy>(target, {.units = 64}, placeholder<std::uint32_t>(),
                                      placeholder<std::uint32_t>())
                  .text,
              Not(HasSubstr("setp")));
}

TEST(Compile, PartsOfOnePlaceholderMayOverlap) {
  const Buffer<std::uint32_t> whole = placeholder<std::uint32_t>(100);
  const CompiledKernel kernel = compile<copy>(target_named("sm_90"), {.units = 64},
                                              whole.subbuffer(0, 10), whole.subbuffer(51, 10));
  EXPECT_EQ(kernel.buffers[0].alias_group, kernel.buffers[1].alias_group);
  EXPECT_EQ(kernel.buffers[1].alignment, 4);
  EXPECT_THAT(kernel.text, Not(HasSubstr("ld.global.nc")));
  EXPECT_THAT(compile_copy(target_named("sm_90")).text, HasSubstr("ld.global.nc"));
}

void clear_corner(Tensor<Number> matrix) { matrix[{unit_pos(), unit_pos()}] = 0; }

TEST(Compile, ATensorIsABufferAndScalars) {
  const AnyTensor matrix(placeholder({Element::i16}, 35), {5, 7});
  const CompiledKernel kernel = compile<clear_corner>(target_named("sm_90"), {.units = 4}, matrix);
  EXPECT_EQ(kernel.buffers.at(0).type, Type{Element::i16});
  std::vector<std::uint64_t> scalars;
  for (const auto& scalar : kernel.scalars) scalars.push_back(scalar.bits);
  EXPECT_THAT(scalars, ElementsAre(5, 7, 7));
}

TEST(Compile, JsonHoldsTheDescriptionAndKeepsNamesAsText) {
  const std::string name = "a \"b\" \\ \n*/ \xff";
  for (const std::string& target : target_names()) {
    const CompiledKernel kernel = compile<reverse_scaled>.named(name)(
        target_named(target), {.units = {8, 8}}, placeholder<float>(), 1.5F,
        placeholder<float>().vectorized(2), 7U);
    const auto json = nlohmann::json::parse(kernel.json());
    EXPECT_EQ(json["name"], "a \"b\" \\ \n*/ \uFFFD");
    EXPECT_EQ(json["text"], kernel.text);
    EXPECT_EQ(json["words"], kernel.words);
    EXPECT_EQ(json["entry"], kernel.entry);
    EXPECT_EQ(json["units"], (std::vector{8, 8, 1}));
    EXPECT_EQ(json["buffers"][1]["element"], "F32");
    EXPECT_EQ(json["buffers"][1]["width"], 2);
    EXPECT_EQ(json["scalars"][1]["bits"], "7");
    const auto scalar = std::ranges::find(kernel.fields, Kind::scalar, &Field::kind);
    const nlohmann::json& field = json["fields"].at(scalar - kernel.fields.begin());
    EXPECT_EQ(field["kind"], "scalar");
    EXPECT_EQ(field["offset"], scalar->offset);
  }
}

DEVICE_TEST(Compile, TakesADevicesTargetAndBuffers) {
  const Target& target = device.properties().target;
  const Buffer<std::uint32_t> in = device.upload({1U, 2U});
  const Buffer<std::uint32_t> out = device.zeros<std::uint32_t>(2);
  const auto compile_it = [&] { return compile<copy>(target, {.units = 64}, in, out); };
  if (target.backend == "cpu" || target.backend == "check") {
    expect_error(ErrorKind::invalid_argument, {"'" + target.backend + "'", "only for: cuda"},
                 compile_it);
  } else {
    const CompiledKernel kernel = compile_it();
    EXPECT_NE(kernel.text.empty(), kernel.words.empty());
    EXPECT_EQ(kernel.plane_size, target.plane_size);
  }
  EXPECT_THAT(out.read(), ElementsAre(0, 0));
  launch<copy>(device, {.units = 2}, in, out);
  EXPECT_THAT(out.read(), ElementsAre(1, 2));
}

TEST(Compile, RefusesBadTargets) {
  expect_error(ErrorKind::invalid_argument, {"'hopper'", "sm_89, sm_90"},
               [] { target_named("hopper"); });
  expect_error(ErrorKind::invalid_argument, {"backend is ''"}, [] { compile_copy({}); });
  Target target = target_named("sm_90");
  target.architecture = "sm_70";
  expect_error(ErrorKind::invalid_argument, {"not that of sm_70"}, [&] { compile_copy(target); });
  Target browser = target_named("browser");
  browser.plane_size = 0;
  expect_error(ErrorKind::invalid_argument, {"plane size is 0"}, [&] { compile_copy(browser); });
  target.architecture = "ninety";
  expect_error(ErrorKind::invalid_argument, {"'ninety'", "sm_90"}, [&] { compile_copy(target); });
  expect_error(ErrorKind::invalid_argument, {"'hopper'"},
               [] { Device::open("cpu", {.dump_target = "hopper"}); });
}

TEST(Compile, HoldsKernelsToTheTargetsLimits) {
  Target target = target_named("sm_90");
  expect_error(ErrorKind::limit_exceeded, {"2048 units", "sm_90 allows 1024"},
               [&] { compile_copy(target, {.units = 2048}); });
  expect_error(ErrorKind::invalid_argument, {"at least one unit"},
               [&] { compile_copy(target, {.units = {4, 0}}); });
  target.max_shared_bytes = 128;
  expect_error(ErrorKind::limit_exceeded, {"256", "128"},
               [&] { compile_example(target, {.units = 64}); });
}

void greet() {
  blame_next_line();
  print("hello\n");
}

TEST(Compile, RefusesPrintWithItsLine) {
  expect_error_at_line(ErrorKind::unsupported, {"cannot print"},
                       [] { (void)compile<greet>(target_named("sm_90"), {.units = 1}); });
}

TEST(Placeholder, ServesOnlyCompile) {
  const Buffer<std::uint32_t> buffer = placeholder<std::uint32_t>(1);
  const Phrases phrases{"a placeholder has no memory"};
  expect_error(ErrorKind::invalid_argument, phrases, [&] { (void)buffer.read(); });
  expect_error(ErrorKind::invalid_argument, phrases, [&] { buffer.write({1U}); });
  expect_error(ErrorKind::invalid_argument, phrases,
               [&] { launch<copy>(Device::open("cpu"), cover(1), buffer, buffer); });
  expect_error(ErrorKind::invalid_argument, {"holds F32", "needs U32"}, [&] {
    (void)compile<copy>(target_named("sm_90"), {}, placeholder({Element::f32}), buffer);
  });
  expect_error(ErrorKind::invalid_argument, {"cannot hold Index"},
               [] { placeholder({Element::index}); });
  expect_error(ErrorKind::invalid_argument, {"2^63 bytes"}, [] { placeholder<float>(SIZE_MAX); });
}

}  // namespace
}  // namespace cubist::test
