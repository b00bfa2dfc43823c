#include "capabilities.hpp"

#include <array>
#include <utility>

namespace cubist::command {
namespace {

/// Null past the last. With no default, the compiler warns of a feature that is left out.
const char* name_of(Feature feature) {
#define CUBIST_CASE(name) \
  case Feature::name: return #name;
  switch (feature) {
    CUBIST_CASE(f16_conversion)
    CUBIST_CASE(bf16_conversion)
    CUBIST_CASE(fp8_conversion)
    CUBIST_CASE(saturating_conversion)
    CUBIST_CASE(saturating_arithmetic)
    CUBIST_CASE(bit_reversal)
    CUBIST_CASE(word_bit_reversal)
    CUBIST_CASE(any_width_popcount)
    CUBIST_CASE(any_width_zero_counts)
    CUBIST_CASE(narrow_integers)
    CUBIST_CASE(f32_atomic_add)
    CUBIST_CASE(f64_atomic_add)
    CUBIST_CASE(fused_fma)
    CUBIST_CASE(exact_division)
    CUBIST_CASE(approximate_functions)
    CUBIST_CASE(f16_matrices)
    CUBIST_CASE(bf16_matrices)
    CUBIST_CASE(tf32_matrices)
    CUBIST_CASE(int8_matrices)
    CUBIST_CASE(fp8_matrices)
    CUBIST_CASE(async_copy)
    CUBIST_CASE(store_matrices)
    CUBIST_CASE(register_reallocation)
    CUBIST_CASE(early_start)
    CUBIST_CASE(f16_arithmetic)
    CUBIST_CASE(bf16_arithmetic)
    CUBIST_CASE(bf16_dot_products)
    CUBIST_CASE(int8_dot_products)
    CUBIST_CASE(int16_dot_products)
    CUBIST_CASE(block_products)
    CUBIST_CASE(number_min_max)
    CUBIST_CASE(close_rsqrt_estimate)
    CUBIST_CASE(same_sign_dot_products)
  }
#undef CUBIST_CASE
  return nullptr;
}

template <class Flags, std::size_t Count>
Json flags_from(const Flags& flags,
                const std::array<std::pair<const char*, bool Flags::*>, Count>& members) {
  static_assert(sizeof(Flags) == Count * sizeof(bool), "a flag is left out");
  Json json;
  for (const auto& [name, member] : members) json[name] = flags.*member;
  return json;
}

}  // namespace

Json flags_of(Features features) {
  Json json;
  for (int index = 0; const char* name = name_of(Feature{index}); ++index) {
    json[name] = features.has(Feature{index});
  }
  return json;
}

#define CUBIST_FLAG(Flags, name) std::pair(#name, &Flags::name)

Json flags_of(const Support& support) {
  return flags_from(
      support,
      std::array{CUBIST_FLAG(Support, int64), CUBIST_FLAG(Support, float64),
                 CUBIST_FLAG(Support, wide_atomics), CUBIST_FLAG(Support, ordered_atomics),
                 CUBIST_FLAG(Support, planes), CUBIST_FLAG(Support, named_barriers),
                 CUBIST_FLAG(Support, transaction_barriers), CUBIST_FLAG(Support, box_copies),
                 CUBIST_FLAG(Support, warpgroup_products), CUBIST_FLAG(Support, clusters),
                 CUBIST_FLAG(Support, inline_ptx)});
}

Json flags_of(const Guarantees& guarantees) {
  return flags_from(
      guarantees,
      std::array{CUBIST_FLAG(Guarantees, f32_subnormals), CUBIST_FLAG(Guarantees, f64_subnormals),
                 CUBIST_FLAG(Guarantees, special_values),
                 CUBIST_FLAG(Guarantees, strict_arithmetic), CUBIST_FLAG(Guarantees, fused_fma),
                 CUBIST_FLAG(Guarantees, exact_division), CUBIST_FLAG(Guarantees, whole_planes),
                 CUBIST_FLAG(Guarantees, planes_reconverge),
                 CUBIST_FLAG(Guarantees, exact_flex32)});
}

}  // namespace cubist::command
