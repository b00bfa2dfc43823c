#include "compiler/shader/spirv/exporter.hpp"

#include <span>
#include <utility>

#define SPV_ENABLE_UTILITY_CODE  // for the names of capabilities
#include <spirv/unified1/spirv.hpp11>

#include "compiler/shader/spirv/codegen.hpp"
#include "devices/vulkan/matrix_shapes.hpp"
#include "hal/shader_target.hpp"

namespace cubist::vulkan {
namespace {

/// The least that Vulkan 1.2 promises. Planes and other widths of integer cost a capability only in
/// a kernel that uses them; `F64` is off because `fma` on `F32` would use it too.
Target baseline() {
  Target target = hal::least_shader_target("vulkan", "vulkan-1.2");
  target.features.add(Feature::narrow_integers);
  target.plane_size = 32;
  target.max_units = 128;
  target.supports.float64 = false;
  return target;
}

std::vector<hal::NamedTarget> targets() { return {{baseline().architecture, baseline()}}; }

/// Throws unless some device could have it.
void require_possible(const Target& target) {
  hal::require_plane_size(target, target.supports.int64 ? 64 : 32);  // a ballot must fit
  Target expected = hal::with_limits_of(target, baseline());
  expected.architecture = target.architecture;
  expected.plane_size = target.plane_size;
  expected.guarantees = target.guarantees;
  expected.supports = {.int64 = target.supports.int64,
                       .float64 = target.supports.float64 && target.supports.int64,
                       .wide_atomics = target.supports.wide_atomics,
                       .ordered_atomics = target.supports.ordered_atomics,
                       .planes = target.supports.planes};
  expected.features = {};
  const auto allow = [&](std::initializer_list<Feature> features) {
    for (const Feature feature : features) {
      if (target.has(feature)) expected.features.add(feature);
    }
  };
  using enum Feature;
  allow({f16_conversion, saturating_conversion, bit_reversal, word_bit_reversal, any_width_popcount,
         narrow_integers, f32_atomic_add, f64_atomic_add, fused_fma, exact_division,
         approximate_functions});
  if (can_hold_tiles(target, target.matrix_tiles)) {
    expected.matrix_tiles = target.matrix_tiles;
    allow({f16_matrices, bf16_matrices, int8_matrices});
  }
  hal::require_same(target, expected,
                    "its limits, plane size and guarantees, and the types and features that a "
                    "vulkan device may have");
}

/// What a target does not tell is taken to be absent.
Processor processor_for(const Target& target) {
  require_possible(target);
  const Guarantees& guarantees = target.guarantees;
  const bool has_f16 = target.has(Feature::f16_conversion);
  return {.target = target,
          .f16 = {has_f16, has_f16, has_f16},
          .f32 = {guarantees.f32_subnormals, guarantees.special_values},
          .f64 = {guarantees.f64_subnormals, guarantees.special_values},
          .aliases_shared_memory = target.matrix_tiles.opaque,
          .planes_are_subgroups = guarantees.whole_planes,
          .is_lavapipe = target.architecture == "llvmpipe"};
}

/// The capabilities and extensions with which a module starts.
std::vector<std::string> requirements_of(std::span<const std::uint32_t> words) {
  constexpr std::size_t header_words = 5;
  std::vector<std::string> names;
  for (words = words.subspan(header_words);;
       words = words.subspan(words[0] >> spv::WordCountShift)) {
    const auto op = static_cast<spv::Op>(words[0] & spv::OpCodeMask);
    if (op == spv::Op::OpCapability) {
      names.emplace_back(spv::CapabilityToString(static_cast<spv::Capability>(words[1])));
    } else if (op == spv::Op::OpExtension) {
      names.emplace_back(reinterpret_cast<const char*>(&words[1]));
    } else {
      return names;
    }
  }
}

CompiledKernel::Field::Kind public_kind(Field::Kind kind) {
  using Public = CompiledKernel::Field::Kind;
  switch (kind) {
    case Field::Kind::address: return Public::address;
    case Field::Kind::length: return Public::length;
    case Field::Kind::scalar: return Public::scalar;
    case Field::Kind::cube_count: return Public::cube_count;
    case Field::Kind::first_cube: return Public::first_cube;
    case Field::Kind::zero: return Public::zero;
    case Field::Kind::tables: break;
  }
  return Public::table;
}

void generate_spirv(const trace::Record& record, const Target& target, const Dump& dump,
                    CompiledKernel& kernel) {
  Code code = generate(record, processor_for(target), dump);
  kernel.format = CodeFormat::spirv;
  kernel.words = std::move(code.words);
  kernel.entry = "main";
  kernel.features = requirements_of(kernel.words);
  if (code.needs_full_planes) kernel.features.emplace_back("computeFullSubgroups");
  kernel.shared_bytes = code.shared_bytes;
  kernel.argument_bytes = code.layout.bytes;
  kernel.arguments_by_address = code.layout.is_spilled;
  if (const std::vector<std::byte>& tables = code.layout.tables; !tables.empty()) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(tables.data());
    kernel.tables.push_back({{bytes, bytes + tables.size()}});
  }
  for (const Field& field : code.layout.fields) {
    kernel.fields.push_back({public_kind(field.kind), field.number, field.offset, field.bytes});
  }
}

}  // namespace

const hal::Exporter exporter{.targets = targets, .generate = generate_spirv};

}  // namespace cubist::vulkan
