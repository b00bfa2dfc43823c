// Each workaround must still change a kernel that has its bug's pattern. These tests notice when
// LLVM or a pass spells that pattern anew; tests/conformance runs such kernels on the drivers.

#include <sys/resource.h>

#include <map>
#include <vector>

#include <gmock/gmock.h>

#include "calibration/calibrate.hpp"
#include "compiler/shader/profile.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "cubist/lang/tile_memory.hpp"
#include "hal/gpu_drivers.hpp"
#include "named_drivers.hpp"

namespace cubist::test {
namespace {

using enum Workaround;
using Data = Slice<U32>;
using testing::ContainsRegex;
using testing::Not;

struct Case {
  Subject subject;
  /// Regular expressions: what only the flag's absence leaves, and what only the flag brings.
  std::string hazard{};
  std::string remedy{};
};
using Cases = std::map<Workaround, std::vector<Case>>;

/// One of the unit's own elements, none of which overlap.
template <class T>
decltype(auto) at(const Data& data, int k) {
  return data.as<T>()[unit_pos() + (4096 << (2 * k))];
}

// LLVM

void add_llvm(Cases& cases) {
  cases[split_wide_copies] = {{hopper_ptx([](Data data) {
                                 const Slice<Vec<U32, 32>> wide = data.as<Vec<U32, 32>>();
                                 const Vec<U32, 32> held = wide[unit_pos()];
                                 wide[unit_pos()] = wide[unit_pos() + 64];
                                 wide[unit_pos() + 64] = held;
                               }),
                               R"(ld\.global\.b8)"}};
  cases[keep_signed_zeros] = {{hopper_ptx([](Data data) {
                                 const F32 x = at<F32>(data, 0);
                                 at<F32>(data, 0) = select(x < 0, x, F32(0));
                               }),
                               R"(min\.f32)"}};
  cases[freeze_narrow_indices] = {{hopper_ptx([](Data data) {
    const U32 i = at<U32>(data, 0);
    at<U32>(data, 1) = data.as<Atomic<U32>>()[i].load(std::memory_order_acquire) + data[i * 2];
  })}};
  cases[clear_signs_by_mask] = {{hopper_ptx([](Data data) {
                                   at<U32>(data, 0) =
                                       cast<U32>(isnan(cast<F64>(F32(at<F32>(data, 0)))));
                                 }),
                                 R"(abs\.f32)"}};
  cases[fence_integer_conversions] = {{hopper_ptx(
      [](Data data) { at<F32>(data, 0) = cast<F32>(cast<F16>(I32(at<I32>(data, 0)) << 28)); })}};
  cases[unmask_single_lane_stores] = {{avx512_assembly([](Data data) {
    const U32 total = plane_inclusive_sum(U32(data[unit_pos()]));
    if_ (unit_pos() == 1) data.as<U8>()[unit_pos()] = cast<U8>(total);
  })}};
}

// LLVM's AMDGPU target

void load_after_acquiring(Data data) {
  const auto flag = shared<Atomic<U32>>(1);
  while_ (flag[0].exchange(0, std::memory_order_acquire, Scope::cube) == 0) {
  }
  at<U32>(data, 0) = data[5];
}

void store_a_product_in_one_unit(Data data) {
  PlaneMatrix<F16> left(MatrixUse::left, 16, 16);
  PlaneMatrix<F16> right(MatrixUse::right, 16, 16);
  left.load(data.as<F16>(), 16);
  right.load(data.as<F16>(), 16, MatrixOrder::column_major);
  PlaneMatrix<F32> sums(MatrixUse::accumulator, 16, 16);
  multiply_accumulate(sums, left, right);
  if_ (unit_pos() == 3) at<F32>(data, 0) = sums[0];
}

void leave_with_a_uniform_value(Data data) {
  I32 uniform = data.as<I32>()[0];
  I32 own = at<I32>(data, 0);
  for (const I32 k : range(uniform % 3, own % 7)) {
    uniform += k * k;
    own = ((own * 3) + uniform) % 101;
  }
  at<I32>(data, 1) = own;
  at<I32>(data, 2) = (uniform * 4) + 89;
}

void add_amdgpu(Cases& cases) {
  cases[clobber_memory_at_acquires] = {{amd_assembly("gfx942", load_after_acquiring),
                                        "s_load_dword [^\n]*0x14",
                                        "global_load_dword [^\n]*offset:20"}};
  cases[diverge_float_atomic_addresses] = {
      {amd_assembly("gfx942", [](Data data) { data.as<Atomic<F32>>()[0].fetch_add(0.1F); }),
       "s_bcnt1"}};
  cases[pin_matrix_products] = {{amd_assembly("gfx1100", store_a_product_in_one_unit),
                                 "s_cbranch_execz.*v_wmma", "v_wmma.*s_cbranch_execz"}};
  cases[keep_loop_exit_phis] = {{amd_assembly("gfx942", leave_with_a_uniform_value),
                                 "s_cbranch_execnz[^\n]*\n(\t?(\\.L?[tl]|s_or_b64 "
                                 "exec)[^\n]*\n)+\tv_mov_b32_e32 v[0-9]+, s"}};
  cases[split_ordered_inequalities] = {
      {amd_assembly("gfx942",
                    [](Data data) {
                      const F32 x = at<F32>(data, 0);
                      at<F32>(data, 0) = select((x < 3) | (x > 3), F32(at<F32>(data, 1)), F32(3));
                    }),
       "v_cmp_n?lg_f32", "v_cmp_o_f32"}};
  // Without the flag, the kernel of seed 92 among the random ones ends the process.
  cases[split_vector_masks] = {{amd_assembly("gfx1100",
                                             [](Data data) {
                                               const auto pairs = data.as<Vec<U32, 2>>();
                                               pairs[unit_pos()] =
                                                   Vec<U32, 2>(pairs[0]) ^ 0x8000'0000U;
                                             }),
                                "s_xor_b64"}};
  cases[avoid_subword_operands] = {
      {amd_assembly("gfx942", [](Data data) { at<U32>(data, 0) += at<U32>(data, 1) >> 16; }),
       "_sdwa"}};
}

// ptxas

void step_far(Data data) {
  U32 hash = 1;
  for (const U32 k : range(U32(at<U32>(data, 0)), U32(at<U32>(data, 1)), 0x1800'0001U))
    hash = (hash * 3) + k;
  at<U32>(data, 2) = hash;
}

/// LLVM's strength reduction leaves the sum.
template <class T, auto Lowest>
void step_by_sign_bit(Data data) {
  T counter = at<T>(data, 0);
  for (const Index k : range(data.size())) {
    data.as<T>()[k] = counter * 3;
    counter += Lowest;
  }
}

void subtract_from_high_word(Data data) {
  const U32 high = mul_hi(U32(at<U32>(data, 0)), U32(at<U32>(data, 1)));
  at<U32>(data, 2) = high;
  at<U64>(data, 3) = cast<U64>(high) - at<U64>(data, 3);
}

void bound_a_negation(Data data) {
  at<I32>(data, 0) = min(min(I32(at<I32>(data, 0)), -I32(at<I32>(data, 1))), 0);
}

void add_ptxas(Cases& cases) {
  cases[forbid_unsafe_unrolling] = {
      {hopper_ptx(step_far), "", "\\$L__BB[0-9_]+:[^\n]*\n\t\\.pragma \"nounroll\"; // may be"}};
  cases[add_sign_bit_by_xor] = {
      {hopper_ptx(step_by_sign_bit<U16, 0x8000>), "add\\.s16[^;]*-32768;"},
      {hopper_ptx(step_by_sign_bit<U32, 1U << 31U>), "add\\.s32[^;]*-2147483648;"},
      {hopper_ptx(step_by_sign_bit<U64, 1ULL << 63U>), "add\\.s64[^;]*-9223372036854775808;"}};
  cases[widen_16_bit_min_max] = {
      {hopper_ptx([](Data data) { at<I16>(data, 0) = min(I16(at<I16>(data, 0)), 3); }), "min\\.s16",
       "min\\.s32"},
      {hopper_ptx([](Data data) { at<U16>(data, 0) = max(U16(at<U16>(data, 0)), 3); }), "max\\.u16",
       "max\\.u32"}};
  cases[widen_16_bit_neg_abs] = {
      {hopper_ptx([](Data data) { at<I16>(data, 0) = -I16(at<I16>(data, 0)); }), "neg\\.s16",
       "neg\\.s32"},
      {hopper_ptx([](Data data) { at<I16>(data, 0) = abs(I16(at<I16>(data, 0))); }), "abs\\.s16",
       "abs\\.s32"}};
  cases[expand_integer_abs] = {
      {hopper_ptx([](Data data) { at<I32>(data, 0) = abs(I32(at<I32>(data, 0))); }), "abs\\.s32",
       "max\\.s32"},
      {hopper_ptx([](Data data) { at<I64>(data, 0) = abs(I64(at<I64>(data, 0))); }), "abs\\.s64",
       "max\\.s64"}};
  cases[separate_signed_extrema] = {{hopper_ptx(bound_a_negation), "", "prmt\\.b32[^;]*0x3210"}};
  cases[split_16x2_arithmetic] = {{hopper_ptx([](Data data) {
                                     using Pair = Vec<I16, 2>;
                                     at<Pair>(data, 0) =
                                         min(Pair(at<Pair>(data, 0)) + Pair(4, 0), Pair(7, 0));
                                   }),
                                   "16x2", "prmt\\.b32[^;]*0x5410"}};
  cases[isolate_fp8_results] = {
      {hopper_ptx([](Data data) { at<E4M3>(data, 0) = cast<E4M3>(F32(at<F32>(data, 1))); }),
       "e4m3x2\\.f32 %", "e4m3x2\\.f32 pair"}};
  cases[isolate_fp8_operands] = {
      {hopper_ptx([](Data data) { at<F32>(data, 1) = cast<F32>(E4M3(at<E4M3>(data, 0))); }),
       "e4m3x2 [^,]*, %", "e4m3x2 [^,]*, pair"}};
  cases[widen_mul_hi] = {
      {hopper_ptx(subtract_from_high_word), "mul\\.hi\\.u32", "mul\\.wide\\.u32 wide"}};
  cases[select_negative_zero_as_bits] = {
      {hopper_ptx(
           [](Data data) { at<F32>(data, 1) = select(at<U32>(data, 0) > 5, F32(-0.0F), F32(-1)); }),
       "selp\\.f32[^;]*0f80000000", "selp\\.b32[^;]*0f80000000"}};
  cases[truncate_before_storing_32] = {
      {hopper_ptx(
           [](Data data) { at<U8>(data, 0) = cast<U8>(bit_cast<U32>(at<F32>(data, 1) * 2)); }),
       "st\\.global\\.b8[^;]*%r[0-9]", "st\\.global\\.b8[^;]*low"}};
  cases[truncate_before_storing_64] = {
      {hopper_ptx(
           [](Data data) { at<U32>(data, 0) = cast<U32>(bit_cast<U64>(at<F64>(data, 1) * 2)); }),
       "st\\.global\\.b32[^;]*, %rd[0-9]", "st\\.global\\.b32[^;]*low"}};
  const auto multiply_by_one_matrix = [](Data data) {
    const TileScope scope(Tiling{TileMethod::warpgroups, Element::f16, 64, 64, 64, 128, 1});
    const auto element = [&](const Index& row, const Index& column) {
      return cast<Number>(F16(data.as<F16>()[(row * 64) + column]));
    };
    const TileSource source{type_of<F16>, {data.size() / 32, 64}, element};
    const Tile left = load(source, {64, 64}, {0, 0});
    Tile sums = zeros<F32>({64, 64});
    for_tiles({tiles_down(source, {64, 64}, {0, 0})},
              [&](const Index&, const Tile& right) { multiply_accumulate(sums, left, right); });
    const auto keep = [&](const F32& sum, const Index& row, const Index& column) {
      data.as<F32>()[(row * 64) + column] = sum;
    };
    store({type_of<F32>, {64, 64}, keep}, {0, 0}, sums);
  };
  cases[renew_wgmma_operands] = {{hopper_ptx(multiply_by_one_matrix), "", "prmt[^;]*0, 0x3210;"}};
}

// Vulkan drivers

std::vector<Case> in_both_languages(VulkanDriver driver, Kernel kernel) {
  return {{spirv(driver, kernel)}, {wgsl(driver, kernel)}};
}

void negate_bytes(Data data) { at<I8>(data, 0) = -I8(at<I8>(data, 0)); }

void carry_a_bool(Data data) {
  Bool is_odd = at<U32>(data, 0) > 5;
  for (const Index k : range(data.size())) is_odd = is_odd != (data[k] == 1);
  at<U32>(data, 1) = cast<U32>(is_odd);
}

void multiply_tiles(Data data) {
  const Slice<F16> tile = shared<F16>(256);
  PlaneMatrix<F16> left(MatrixUse::left, 16, 16);
  PlaneMatrix<F16> right(MatrixUse::right, 16, 16);
  PlaneMatrix<F32> sums(MatrixUse::accumulator, 16, 16);
  for (const Index step : range(data.size())) {
    tile[unit_pos()] = cast<F16>(data[step]);
    sync_cube();
    left.load(tile, 16);
    right.load(tile, 16);
    multiply_accumulate(sums, left, right);
    sync_cube();
  }
  sums.store(data.as<F32>(), 16);
}

/// No pass can fold it, but a driver sees that it is one of two constants.
F32 either(const Data& data, float first, float second) {
  return select(at<U32>(data, 0) > 5, F32(first), F32(second));
}

void add_nvidia(Cases& cases) {
  cases[avoid_narrow_arithmetic] = {{spirv(nvidia, negate_bytes)}};
  cases[opaque_narrow_accesses] = {{spirv(nvidia, negate_bytes)}};
  cases[reduce_by_shuffles] = {
      {spirv(nvidia, [](Data data) { at<U32>(data, 0) = plane_sum(U32(at<U32>(data, 0))); })}};
  cases[protect_loop_counters] = in_both_languages(nvidia, [](Data data) {
    // An unrolled loop counts its trips, and needs no protection.
    for (const U32 k :
         range(U32(at<U32>(data, 0)), U32(at<U32>(data, 1)), 0x1800'0001U).unrolled(1))
      at<U32>(data, 2) += k;
  });
  cases[protect_loop_counters].push_back({spirv(nvidia, [](Data data) {
    for (const I32 k : range(I32(at<I32>(data, 0)), I32(at<I32>(data, 1)))) data.as<I32>()[0] += k;
  })});
  cases[carry_bools_as_words] = in_both_languages(nvidia, carry_a_bool);
  cases[opaque_signed_comparisons] = in_both_languages(nvidia, [](Data data) {
    const U32 i = at<U32>(data, 0);
    const U32 n = at<U32>(data, 1);
    if_ (cast<I32>(i) < cast<I32>(n) && i < n) data[i] = 1;
  });
  cases[opaque_selected_negations] =
      in_both_languages(nvidia, [](Data data) { at<I32>(data, 0) = abs(I32(at<I32>(data, 0))); });
  for (const Case& in_shader : in_both_languages(nvidia, bound_a_negation))
    cases[separate_signed_extrema].push_back(in_shader);
  cases[opaque_unusual_halves] = in_both_languages(nvidia, [](Data data) {
    at<F32>(data, 1) = cast<F32>(select(at<U32>(data, 0) > 5, F16(0x1p-24), F16(at<F16>(data, 4))));
  });
  cases[opaque_high_products] = in_both_languages(nvidia, subtract_from_high_word);
  cases[opaque_self_dividends] = in_both_languages(nvidia, [](Data data) {
    const I32 x = at<I32>(data, 0);
    at<I32>(data, 1) = x % I32(x);
  });
  cases[opaque_negative_zeros] = {
      {spirv(nvidia, [](Data data) { at<F32>(data, 1) = either(data, -0.0F, -1); })}};
  cases[opaque_shifts_by_31] = in_both_languages(
      nvidia, [](Data data) { at<I64>(data, 1) = cast<I64>(I32(at<I32>(data, 0))) << 31; });
  cases[opaque_selected_plane_numbers] = in_both_languages(nvidia, [](Data data) {
    at<U32>(data, 0) = select(at<U32>(data, 0) > 5, U32(data[0]), cast<U32>(unit_pos() / 32));
  });
  cases[expand_long_divisions] = in_both_languages(
      nvidia, [](Data data) { at<I64>(data, 0) = floor_mod(I64(at<I64>(data, 0)), 1000003); });
  cases[opaque_fma_constants] = in_both_languages(nvidia, [](Data data) {
    at<F32>(data, 1) = fma(either(data, 1.1F, 2.3F), F32(3.7F), F32(at<F32>(data, 1)));
  });
  cases[opaque_min_max_constants] = in_both_languages(nvidia, [](Data data) {
    at<F32>(data, 1) = min(either(data, 1.1F, 2.3F), F32(at<F32>(data, 1)));
  });
  cases[opaque_f16_roundings] = in_both_languages(
      nvidia, [](Data data) { at<F32>(data, 0) = cast<F32>(cast<F16>(F32(at<F32>(data, 0)))); });
  cases[expand_long_conversions] = in_both_languages(
      nvidia, [](Data data) { at<U32>(data, 0) = cast<U32>(cast<U64>(F32(at<F32>(data, 0)))); });
  cases[keep_matmul_loops_rolled] = {{spirv(nvidia, multiply_tiles)}};
  cases[omit_f32_rounding_mode] = {{spirv(nvidia, [](Data data) { at<F32>(data, 0) /= 3; })}};
}

/// What `decide` makes of a device as it opens: its result, or its error.
Subject opening(VulkanDriver driver, std::string (*decide)(Workarounds)) {
  return {driver.info,
          workarounds_for(Language::spirv, {identify_vulkan_driver(driver.name, driver.info)}),
          [=](Workarounds workarounds) -> std::string {
            try {
              return decide(workarounds);
            } catch (const Error& error) {
              return error.what();
            }
          }};
}

std::string open_under_file_size_limit(Workarounds workarounds) {
  struct Limit {
    rlimit before{};
    Limit() {
      getrlimit(RLIMIT_FSIZE, &before);
      const rlimit lower{std::min<rlim_t>(64 << 20, before.rlim_cur), before.rlim_max};
      setrlimit(RLIMIT_FSIZE, &lower);
    }
    ~Limit() { setrlimit(RLIMIT_FSIZE, &before); }
  } const limit;
  hal::require_room_under_file_limit(workarounds);
  return "opens";
}

void add_lavapipe(Cases& cases) {
  const Kernel divide = [](Data data) { at<F32>(data, 0) /= at<F32>(data, 1); };
  cases[opaque_possible_zeros] = in_both_languages(lavapipe_26, divide);
  cases[diverge_guarded_loads] = {{spirv(lavapipe_26, [](Data data) {
    if_ (unit_pos() > data[0]) at<U32>(data, 0) = data[data[1]];
  })}};
  cases[fence_in_place_of_plane_barriers] = in_both_languages(lavapipe_26, [](Data data) {
    if_ (plane_pos() != 0) return;
    data[unit_pos()] = 1;
    sync_plane();
    at<U32>(data, 0) = data[unit_pos() ^ 1];
  });
  cases[round_doubles_by_floor] = in_both_languages(
      lavapipe_26, [](Data data) { at<F64>(data, 0) = rint(F64(at<F64>(data, 0))); });
  cases[withhold_64_bits_in_wide_planes] = {
      {opening(lavapipe_26,
               [](Workarounds workarounds) -> std::string {
                 shader::Profile profile{.target = shader::least_target("vulkan", ""),
                                         .workarounds = workarounds};
                 profile.target.plane_size = 16;
                 shader::withhold_crashing_types(profile);
                 return profile.target.supports.int64 ? "has I64" : "";
               }),
       "has I64"}};
  cases[refuse_under_file_size_limit] = {
      {opening(lavapipe_26, open_under_file_size_limit), "opens", "ulimit -f"}};
  cases[refuse_for_short_loops] = {{opening(lavapipe_22,
                                            [](Workarounds workarounds) -> std::string {
                                              calibration::require_usable_driver("llvmpipe",
                                                                                 workarounds);
                                              return "opens";
                                            }),
                                    "opens", "ends long loops early"}};
  cases[opaque_sign_extensions] = in_both_languages(lavapipe_22, [](Data data) {
    at<I32>(data, 0) = cast<I32>(cast<I64>(I32(at<I32>(data, 0))) < at<I64>(data, 1));
  });
  cases[opaque_selected_literals] = {
      {spirv(lavapipe_22, [](Data data) { at<F32>(data, 1) = either(data, -0.0F, -1); })}};
  cases[opaque_selected_logic] = in_both_languages(lavapipe_22, [](Data data) {
    const U32 x = at<U32>(data, 0);
    const U32 logic = (x & at<U32>(data, 1)) ^ at<U32>(data, 2);
    at<U32>(data, 0) = select(x > 5, logic, x);
  });
  cases[opaque_compare_exchange_operands] = {{spirv(
      lavapipe_22, [](Data data) { data.as<Atomic<F32>>()[0].fetch_max(F32(at<F32>(data, 0))); })}};
  cases[mix_cube_position_into_zero] = in_both_languages(lavapipe_22, divide);
}

void add_wgpu(Cases& cases) {
  cases[atomics_across_plane_barriers] = {{wgsl(nvidia,
                                                [](Data data) {
                                                  if_ (unit_pos() < 32) {
                                                    data[unit_pos()] = 1;
                                                    sync_plane();
                                                    at<U32>(data, 0) = data[31 - unit_pos()];
                                                  }
                                                }),
                                           "array<u32>", "array<atomic<u32>>"}};
  cases[expand_signed_remainder] = {
      {wgsl(nvidia, [](Data data) { at<I32>(data, 0) %= at<I32>(data, 1); }), "\\) % bitcast",
       "\\) / bitcast"}};
  cases[narrow_constant_shift_counts] = {
      {wgsl(nvidia, [](Data data) { at<U64>(data, 0) <<= 37; }), "u32\\(37lu\\)", "<< 37u"}};
}

const Cases& all_cases() {
  static const Cases cases = [] {
    Cases all;
    for (const auto add : {add_llvm, add_amdgpu, add_ptxas, add_nvidia, add_lavapipe, add_wgpu})
      add(all);
    return all;
  }();
  return cases;
}

class EachWorkaround : public testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(flags, EachWorkaround, testing::Range<std::size_t>(0, workaround_count),
                         [](const auto& flag) {
                           return std::string(name_of(static_cast<Workaround>(flag.param)));
                         });

TEST_P(EachWorkaround, Fires) {
  const auto flag = static_cast<Workaround>(GetParam());
  ASSERT_TRUE(all_cases().contains(flag)) << "each flag needs a case in this file";
  for (const auto& [subject, hazard, remedy] : all_cases().at(flag)) {
    SCOPED_TRACE(subject.name);
    ASSERT_TRUE(subject.given.has(flag)) << "the driver does not get it";
    Workarounds others = subject.given;
    others.set(flag, false);
    const std::string with = subject.outcome(subject.given);
    const std::string without = subject.outcome(others);
    EXPECT_TRUE(with != without) << "it changes nothing";
    EXPECT_TRUE(with == subject.outcome(subject.given)) << "the outcome varies by itself";
    if (!hazard.empty()) {
      EXPECT_THAT(without, ContainsRegex(hazard));
      EXPECT_THAT(with, Not(ContainsRegex(hazard)));
    }
    if (!remedy.empty()) {
      EXPECT_THAT(with, ContainsRegex(remedy));
      EXPECT_THAT(without, Not(ContainsRegex(remedy)));
    }
  }
}

}  // namespace
}  // namespace cubist::test
