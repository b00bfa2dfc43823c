// NVIDIA's assembler judges the PTX for every generation of GPU, with no GPU.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>

#include <cubist/compile.hpp>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

/// Whether ptxas accepts it without a warning. Its messages go to standard error.
bool assembles(const std::string& ptx, const std::string& architecture) {
  const std::string command =
      "ptxas --warning-as-error --output-file /dev/null --gpu-name " + architecture + " -";
  std::FILE* assembler = popen(command.c_str(), "w");
  std::fwrite(ptx.data(), 1, ptx.size(), assembler);
  return pclose(assembler) == 0;
}

class Ptx : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (std::system("command -v ptxas >/dev/null") != 0) GTEST_SKIP() << "ptxas is not on the PATH";
  }

  static Target gpu() { return target_named(GetParam()); }

  static void expect_assembles(const CompiledKernel& kernel) {
    // CUDA 13 has no Volta. A later GPU takes its PTX, which is still held to its own `.target`.
    EXPECT_TRUE(assembles(kernel.text, GetParam() == "sm_70" ? "sm_75" : GetParam()))
        << kernel.name << " on " << kernel.buffers.at(0).type.name();
  }
};

void plane_operations(Slice<Number> data) {
  const Number x = data[absolute_pos()];
  Number y = plane_sum(x) + plane_max(x) + plane_exclusive_sum(x) + plane_broadcast(x, 3);
  while_ (y < x) {
    y += plane_min(y) + plane_inclusive_product(y) + plane_shuffle_xor(y, 1);
    if_ (plane_any(y == 7) || popcount(plane_ballot(y > 1)) == 3) break;
    sync_plane();
  }
  if_ (plane_elect()) data[absolute_pos()] = y;
}

TEST_P(Ptx, PlaneOperations) {
  for (const Element element : {Element::i8, Element::u32, Element::i64, Element::f16,
                                Element::bf16, Element::f32, Element::f64}) {
    expect_assembles(compile<plane_operations>(gpu(), {.units = 80}, placeholder({element})));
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

TEST_P(Ptx, Atomics) {
  for (const Element element : {Element::i32, Element::u64, Element::f32, Element::f64}) {
    expect_assembles(compile<atomics>(gpu(), {.units = 64}, placeholder({element})));
  }
}

void small_floats(Slice<Vec<Float>> narrow, Slice<Vec<F32>> wide, Slice<Vec<I8>> whole) {
  const Index i = absolute_pos();
  const Vec<Float> x = narrow[i];
  narrow[i] = cast<Float>(x.type(), wide[i]) * x + x;
  wide[i] = cast<F32>(x);
  whole[i] = cast<I8>(x);
}

TEST_P(Ptx, SmallFloats) {
  for (const Element element : {Element::e4m3, Element::e5m2, Element::f16, Element::bf16}) {
    for (const int width : {1, 4}) {
      expect_assembles(compile<small_floats>(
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

TEST_P(Ptx, MathFunctions) {
  for (const Element element : {Element::f16, Element::f32, Element::f64}) {
    for (const bool is_fast : {false, true}) {
      const CompiledKernel kernel =
          compile<functions>(gpu(), {.units = 64}, placeholder({element}), is_fast);
      expect_assembles(kernel);
      if (element != Element::f32) continue;
      EXPECT_EQ(kernel.text.find("tanh.approx") != std::string::npos,
                is_fast && gpu().has(Feature::approximate_functions));
    }
  }
}

void commented(Slice<U32> out) {
  comment("*/ \n bogus; $0 %r1 {");
  out[0] = 1;
}

TEST_P(Ptx, NamesAndCommentsStayText) {
  const CompiledKernel kernel =
      compile<commented>.named("1 (\n\xff")(gpu(), {}, placeholder<std::uint32_t>());
  expect_assembles(kernel);
}

INSTANTIATE_TEST_SUITE_P(, Ptx, testing::Values("sm_70", "sm_75", "sm_80", "sm_89", "sm_90"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace cubist::test
