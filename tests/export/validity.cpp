// Exported code as its makers' tools judge it, with no GPU: ptxas and spirv-val.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include <cubist/compile.hpp>
#include <cubist/lang/plane_matrix.hpp>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

/// Whether the command takes the input. Its messages go to standard error.
bool accepts(const std::string& command, std::span<const std::byte> input) {
  std::FILE* tool = popen(command.c_str(), "w");
  std::fwrite(input.data(), 1, input.size(), tool);
  return pclose(tool) == 0;
}

class Validity : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (std::system(("command -v '" + tool() + "' >/dev/null").c_str()) != 0) {
      ASSERT_EQ(std::getenv("CUBIST_TEST_REQUIRE"), nullptr) << tool() << " is not installed";
      GTEST_SKIP() << tool() << " is not installed";
    }
  }

  static Target gpu() { return target_named(GetParam()); }
  static bool is_ptx() { return gpu().backend == "cuda"; }
  static std::string tool() { return is_ptx() ? "ptxas" : CUBIST_SPIRV_VAL; }

  static std::vector<Element> supported(std::vector<Element> elements) {
    std::erase_if(elements, [](Element element) {
      return element == Element::f64 && !gpu().supports.float64;
    });
    return elements;
  }

  static void expect_valid(const CompiledKernel& kernel) {
    // CUDA 13 has no Volta. A later GPU takes its PTX, which is still held to its own `.target`.
    const std::string options = is_ptx()
                                    ? "--warning-as-error --output-file /dev/null --gpu-name " +
                                          std::max<std::string>(GetParam(), "sm_75")
                                    : "--target-env vulkan1.2";
    EXPECT_TRUE(accepts(
        "'" + tool() + "' " + options + " -",
        is_ptx() ? std::as_bytes(std::span(kernel.text)) : std::as_bytes(std::span(kernel.words))))
        << kernel.name << " on " << kernel.buffers.at(0).type.name();
  }
};

void plane_operations(Slice<Number> data) {
  const Number x = data[absolute_pos()];
  Number y = plane_sum(x) + plane_max(x) + plane_exclusive_sum(x) + plane_broadcast(x, 3);
  while_ (y < x) {
    y += plane_min(y) + plane_inclusive_product(y) + plane_shuffle_xor(y, 1);
    if_ (plane_any(y == 7) || plane_all(y > 1)) break;
    sync_plane();
  }
  if_ (plane_elect()) data[absolute_pos()] = y;
}

TEST_P(Validity, PlaneOperations) {
  for (const Element element : supported({Element::i8, Element::u32, Element::i64, Element::f16,
                                          Element::bf16, Element::f32, Element::f64})) {
    expect_valid(compile<plane_operations>(gpu(), {.units = 80}, placeholder({element})));
  }
}

void atomics(Slice<Atomic<Number>> data) {
  const auto tile = shared<Atomic<Number>>(data.element_type(), 8);
  Number x = data[0].load(std::memory_order_acquire);
  for (const auto& cells : {tile, data}) {
    cells[1].store(x, std::memory_order_release);
    x = cells[2].fetch_add(x) + cells[3].fetch_sub(x, std::memory_order_acq_rel, Scope::cube);
    x = cells[4].fetch_min(x) + cells[5].fetch_max(x) + cells[6].exchange(x);
    cells[7].compare_exchange(x, x + 1, std::memory_order_seq_cst);
    atomic_fence(std::memory_order_seq_cst);
    sync_cube();
  }
}

TEST_P(Validity, Atomics) {
  for (const Element element :
       supported({Element::i32, Element::u64, Element::f32, Element::f64})) {
    expect_valid(compile<atomics>(gpu(), {.units = 64}, placeholder({element})));
  }
}

void peek(Slice<Atomic<Number>> never_written, Slice<Number> seen) {
  seen[0] = never_written[0].load() + never_written[1].load(std::memory_order_acquire);
}

TEST_P(Validity, AtomicLoadsFromABufferThatIsNeverWritten) {
  for (const Element element : {Element::i32, Element::u64, Element::f32}) {
    const CompiledKernel kernel =
        compile<peek>(gpu(), {}, placeholder({element}), placeholder({element}));
    expect_valid(kernel);
    EXPECT_THAT(kernel.text, testing::Not(testing::HasSubstr("ld.global.nc")));
  }
}

void small_floats(Slice<Vec<Float>> narrow, Slice<Vec<F32>> wide, Slice<Vec<I8>> whole) {
  const Index i = absolute_pos();
  const Vec<Float> x = narrow[i];
  narrow[i] = cast<Float>(x.type(), wide[i]) * x + x;
  wide[i] = cast<F32>(x);
  whole[i] = cast<I8>(x);
}

TEST_P(Validity, SmallFloats) {
  for (const Element element :
       supported({Element::e4m3, Element::e5m2, Element::f16, Element::bf16})) {
    for (const int width : {1, 4}) {
      expect_valid(compile<small_floats>(
          gpu(), {.units = 64, .wide_index = width == 1}, placeholder({element}).vectorized(width),
          placeholder<float>().vectorized(width), placeholder<std::int8_t>().vectorized(width)));
    }
  }
}

void functions(Slice<Float> data, Comptime<bool> is_fast) {
  const auto compute = [&] {
    const Float x = data[absolute_pos()];
    data[absolute_pos()] = exp(x) + log(x) + sin(x) * cos(x) + tanh(x) / rsqrt(x) + sqrt(x) +
                           erf(x) + pow(x, x) + min(x, floor(x));
  };
  if (*is_fast) {
    const FastMath fast;
    compute();
  } else {
    compute();
  }
}

TEST_P(Validity, MathFunctions) {
  for (const Element element : supported({Element::f16, Element::f32, Element::f64})) {
    for (const bool is_fast : {false, true}) {
      const CompiledKernel kernel =
          compile<functions>(gpu(), {.units = 64}, placeholder({element}), is_fast);
      expect_valid(kernel);
      if (element != Element::f32 || !is_ptx()) continue;
      EXPECT_EQ(kernel.text.find("tanh.approx") != std::string::npos,
                is_fast && gpu().has(Feature::approximate_functions));
    }
  }
}

void matrix_product(Slice<const Number> in, Slice<Number> out, Comptime<Type> type) {
  const auto tile = shared<Number>(type, 1024);
  tile[unit_pos()] = cast(type, in[unit_pos()]);
  sync_cube();
  const int depth = type->bytes() == 1 ? 32 : 16;
  PlaneMatrix<Number> left(type, MatrixUse::left, 16, depth);
  PlaneMatrix<Number> right(type, MatrixUse::right, depth, 16);
  PlaneMatrix<Number> sums(out.element_type(), MatrixUse::accumulator, 16, 16);
  left.load(tile, 32);
  right.load(tile, 32);
  multiply_accumulate(sums, left, right);
  sums.store(out, 16);
}

TEST_P(Validity, PlaneMatrices) {
  for (const Type type : {type_of<F16>, type_of<BF16>, type_of<Tf32>, type_of<U8>, type_of<E4M3>}) {
    const AnyBuffer sums = placeholder(type.is_float() ? type_of<F32> : type_of<I32>);
    const CompiledKernel kernel =
        compile_unchecked<matrix_product>(gpu(), {.units = 32}, sums, sums, type);
    expect_valid(kernel);
    if (!has_matrix_products(gpu(), type)) continue;
    EXPECT_THAT(kernel.text, testing::HasSubstr("mma.sync")) << type.name();
    EXPECT_THAT(kernel.text, testing::HasSubstr("ldmatrix")) << type.name();
  }
}

void commented(Slice<U32> out) {
  comment("*/ \n bogus; $0 %r1 {");
  out[0] = 1;
}

TEST_P(Validity, NamesAndCommentsStayText) {
  const CompiledKernel kernel =
      compile<commented>.named("1 (\n\xff")(gpu(), {}, placeholder<std::uint32_t>());
  expect_valid(kernel);
}

INSTANTIATE_TEST_SUITE_P(, Validity,
                         testing::Values("sm_70", "sm_75", "sm_80", "sm_89", "sm_90", "vulkan-1.2"),
                         [](const auto& info) {
                           return info.param.substr(0, info.param.find('-'));
                         });

}  // namespace
}  // namespace cubist::test
