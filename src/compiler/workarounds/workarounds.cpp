// Which drivers get which workaround.

#include "compiler/workarounds/workarounds.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>

namespace cubist {
namespace {

using Name = DriverVersion::Name;

// Sets of drivers.
constexpr unsigned just(Name name) { return 1U << static_cast<unsigned>(name); }
constexpr unsigned unknown = just(Name::unknown);
constexpr unsigned own_llvm = just(Name::llvm);
constexpr unsigned ptxas = just(Name::ptxas);
constexpr unsigned nvidia = just(Name::nvidia);
constexpr unsigned lavapipe = just(Name::lavapipe);
constexpr unsigned wgpu = just(Name::wgpu);
/// lavapipe gets these too, since it is the one driver that can run them in tests without a GPU.
constexpr unsigned maybe_nvidia = nvidia | unknown | lavapipe;
/// Only NVIDIA's was seen to do these, but WGSL's rules for floats allow them of any driver.
constexpr unsigned any_vulkan = maybe_nvidia | just(Name::other);

/// Both ends count, and an unknown version is 0. End a range only at a release that has passed the
/// fuzzer without the flag.
struct Majors {
  int first = 0;
  int last = std::numeric_limits<int>::max();
};

struct Row {
  Workaround flag;
  std::string_view name;
  unsigned drivers;
  std::optional<Language> only_for{};
  Majors versions{};
};

#define CUBIST_ROW(flag, ...) \
  Row { Workaround::flag, #flag, __VA_ARGS__ }
constexpr std::array table{
    CUBIST_ROW(split_wide_copies, own_llvm, Language::ptx),
    CUBIST_ROW(keep_signed_zeros, own_llvm),
    CUBIST_ROW(freeze_narrow_indices, own_llvm, Language::ptx),
    CUBIST_ROW(clear_signs_by_mask, own_llvm, Language::ptx),
    CUBIST_ROW(unmask_single_lane_stores, own_llvm, Language::machine_code),
    CUBIST_ROW(fence_integer_conversions, own_llvm),
    CUBIST_ROW(forbid_unsafe_unrolling, ptxas),
    CUBIST_ROW(add_sign_bit_by_xor, ptxas),
    CUBIST_ROW(widen_16_bit_min_max, ptxas),
    CUBIST_ROW(widen_16_bit_neg_abs, ptxas),
    CUBIST_ROW(expand_integer_abs, ptxas),
    CUBIST_ROW(separate_signed_extrema, ptxas | maybe_nvidia),
    CUBIST_ROW(split_16x2_arithmetic, ptxas),
    CUBIST_ROW(isolate_fp8_results, ptxas),
    CUBIST_ROW(isolate_fp8_operands, ptxas),
    CUBIST_ROW(widen_mul_hi, ptxas),
    CUBIST_ROW(select_negative_zero_as_bits, ptxas),
    CUBIST_ROW(truncate_before_storing_32, ptxas),
    CUBIST_ROW(truncate_before_storing_64, ptxas),
    CUBIST_ROW(renew_wgmma_operands, ptxas),
    CUBIST_ROW(avoid_narrow_arithmetic, nvidia, Language::spirv),
    CUBIST_ROW(opaque_narrow_accesses, maybe_nvidia, Language::spirv),
    CUBIST_ROW(reduce_by_shuffles, nvidia | unknown, Language::spirv),
    CUBIST_ROW(protect_loop_counters, maybe_nvidia),
    CUBIST_ROW(carry_bools_as_words, maybe_nvidia),
    CUBIST_ROW(opaque_signed_comparisons, maybe_nvidia),
    CUBIST_ROW(opaque_selected_negations, maybe_nvidia),
    CUBIST_ROW(opaque_high_products, maybe_nvidia),
    // WGSL has no literal for it.
    CUBIST_ROW(opaque_negative_zeros, maybe_nvidia, Language::spirv),
    CUBIST_ROW(opaque_shifts_by_31, maybe_nvidia),
    CUBIST_ROW(opaque_selected_plane_numbers, maybe_nvidia),
    CUBIST_ROW(expand_long_divisions, maybe_nvidia),
    CUBIST_ROW(opaque_self_dividends, maybe_nvidia),
    CUBIST_ROW(opaque_fma_constants, any_vulkan),
    CUBIST_ROW(opaque_min_max_constants, any_vulkan),
    CUBIST_ROW(opaque_f16_roundings, any_vulkan),
    CUBIST_ROW(opaque_unusual_halves, maybe_nvidia),
    CUBIST_ROW(expand_long_conversions, maybe_nvidia),
    CUBIST_ROW(keep_matmul_loops_rolled, maybe_nvidia, Language::spirv),
    CUBIST_ROW(omit_f32_rounding_mode, nvidia, Language::spirv),
    CUBIST_ROW(opaque_possible_zeros, lavapipe),
    CUBIST_ROW(diverge_guarded_loads, lavapipe, Language::spirv),
    CUBIST_ROW(fence_in_place_of_plane_barriers, lavapipe),
    CUBIST_ROW(round_doubles_by_floor, lavapipe),
    CUBIST_ROW(withhold_64_bits_in_wide_planes, lavapipe),
    CUBIST_ROW(refuse_under_file_size_limit, lavapipe),
    // Later and unknown versions are left to the probe.
    CUBIST_ROW(refuse_for_short_loops, lavapipe, std::nullopt, Majors{1, 23}),
    CUBIST_ROW(opaque_sign_extensions, lavapipe),
    // In WGSL a selected 0 is always opaque.
    CUBIST_ROW(opaque_selected_literals, lavapipe, Language::spirv),
    CUBIST_ROW(opaque_selected_logic, lavapipe),
    CUBIST_ROW(opaque_compare_exchange_operands, lavapipe, Language::spirv),
    CUBIST_ROW(mix_cube_position_into_zero, lavapipe),
    CUBIST_ROW(atomics_across_plane_barriers, wgpu | unknown, Language::wgsl),
    CUBIST_ROW(expand_signed_remainder, wgpu | unknown, Language::wgsl),
    CUBIST_ROW(narrow_constant_shift_counts, wgpu | unknown, Language::wgsl),
    CUBIST_ROW(clobber_memory_at_acquires, own_llvm, Language::amdgpu),
    CUBIST_ROW(diverge_float_atomic_addresses, own_llvm, Language::amdgpu),
    CUBIST_ROW(pin_matrix_products, own_llvm, Language::amdgpu),
    CUBIST_ROW(keep_loop_exit_phis, own_llvm, Language::amdgpu),
    CUBIST_ROW(split_ordered_inequalities, own_llvm, Language::amdgpu),
    CUBIST_ROW(avoid_subword_operands, own_llvm, Language::amdgpu),
    CUBIST_ROW(split_vector_masks, own_llvm, Language::amdgpu),
};
#undef CUBIST_ROW

static_assert(table.size() == workaround_count &&
                  std::ranges::adjacent_find(table, std::greater_equal{}, &Row::flag) ==
                      table.end(),
              "each flag needs one row, in the order of the enum");

}  // namespace

std::string_view name_of(Workaround flag) { return table[static_cast<std::size_t>(flag)].name; }

DriverVersion identify_vulkan_driver(std::string_view name, std::string_view info) {
  constexpr auto others =
      std::to_array<std::string_view>({"radv", "AMD open-source driver", "AMD proprietary driver",
                                       "Intel open-source Mesa driver"});
  DriverVersion driver;
  if (name == "NVIDIA") driver.name = Name::nvidia;
  if (name == "llvmpipe") driver.name = Name::lavapipe;
  if (std::ranges::count(others, name) != 0) driver.name = Name::other;
  // "580.95.05", or "Mesa 22.3.6 (LLVM 15.0.6)".
  if (constexpr std::string_view mesa = "Mesa "; info.starts_with(mesa))
    info.remove_prefix(mesa.size());
  std::from_chars(std::to_address(info.begin()), std::to_address(info.end()), driver.major);
  return driver;
}

Workarounds workarounds_for(Language language, std::initializer_list<DriverVersion> stack) {
  Workarounds flags;
  for (const Row& row : table) {
    const auto has_bug = [&](DriverVersion driver) {
      return (row.drivers & just(driver.name)) != 0 && row.versions.first <= driver.major &&
             driver.major <= row.versions.last;
    };
    flags.set(row.flag,
              row.only_for.value_or(language) == language && std::ranges::any_of(stack, has_bug));
  }
  return flags;
}

}  // namespace cubist
