#include "compiler/shader/wgsl/exporter.hpp"

#include <utility>

#include "compiler/shader/wgsl/codegen.hpp"

namespace cubist::wgsl {
namespace {

std::vector<hal::NamedTarget> targets() {
  return {{"browser", standard_profile(Dialect::chromium).target},
          {"wgpu", standard_profile(Dialect::wgpu).target}};
}

Profile profile_for(const Target& target) {
  const bool is_wgpu = target.architecture == standard_profile(Dialect::wgpu).target.architecture;
  Profile profile = standard_profile(is_wgpu ? Dialect::wgpu : Dialect::chromium);
  hal::require_plane_size(target, max_plane_size);
  Target expected = hal::with_limits_of(target, profile.target);
  expected.plane_size = target.plane_size;
  expected.guarantees = target.guarantees;
  expected.supports.planes = target.supports.planes;
  for (const Feature probed :
       {Feature::fused_fma, Feature::exact_division, Feature::f16_conversion}) {
    if (target.has(probed)) expected.features.add(probed);
  }
  if (is_wgpu) {
    expected.supports.int64 = target.supports.int64;
    expected.supports.float64 = target.supports.float64 && target.supports.int64;
  }
  hal::require_same(target, expected,
                    "its limits, plane size and guarantees, and for wgpu its 64-bit types");
  profile.target = target;
  return profile;
}

CompiledKernel::Field::Kind public_kind(Field::Kind kind) {
  using Public = CompiledKernel::Field::Kind;
  switch (kind) {
    case Field::Kind::zero: break;
    case Field::Kind::cube_count: return Public::cube_count;
    case Field::Kind::first_cube: return Public::first_cube;
    case Field::Kind::length: return Public::length;
    case Field::Kind::offset: return Public::offset;
    case Field::Kind::scalar: return Public::scalar;
  }
  return Public::zero;
}

void generate_wgsl(const trace::Record& record, const Target& target, const Dump& dump,
                   CompiledKernel& kernel) {
  Code code = generate(record, profile_for(target), dump);
  kernel.format = CodeFormat::wgsl;
  kernel.text = std::move(code.wgsl);
  kernel.entry = entry_point;
  if (code.uses_f16) kernel.features.emplace_back("shader-f16");
  if (code.uses_subgroups) kernel.features.emplace_back("subgroups");
  kernel.shared_bytes = code.shared_bytes;
  kernel.argument_bytes = code.argument_bytes;
  for (const Field& field : code.fields) {
    kernel.fields.push_back({public_kind(field.kind), field.number, field.offset, field.bytes});
  }
  for (unsigned number = 1; const Binding& binding : code.bindings) {
    for (const unsigned buffer : binding.buffers) {
      if (buffer >= kernel.buffers.size()) continue;  // the log, in a kernel that is only dumped
      kernel.buffers[buffer].binding = number;
      kernel.buffers[buffer].writable = binding.writable;
    }
    if (binding.buffers.empty()) {
      kernel.tables.push_back({{binding.contents.begin(), binding.contents.end()}, number});
    }
    ++number;
  }
}

}  // namespace

const hal::Exporter exporter{.targets = targets, .generate = generate_wgsl};

}  // namespace cubist::wgsl
