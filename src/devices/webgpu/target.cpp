#include "devices/webgpu/target.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/bytes.hpp"
#include "devices/webgpu/bind_groups.hpp"

namespace cubist::webgpu {
namespace {

/// The words that the probe writes. Each but the first is 1 if the driver does that.
enum Finding : std::uint8_t {
  subgroup_size,
  scatters_subgroups,
  converts_halves,
  has_run,
};
using Findings = std::array<std::uint32_t, wgsl::binding_granule / sizeof(std::uint32_t)>;

// Operands come from `zero`, so that the driver cannot compute anything beforehand.
constexpr std::string_view probe_start = R"(
@group(0) @binding(0) var<uniform> zero: u32;
@group(0) @binding(1) var<storage, read_write> found: array<atomic<u32>>;
fn real(bits: u32) -> f32 { return bitcast<f32>(bits ^ zero); }
fn note(place: u32, holds: bool) { atomicOr(&found[place], u32(holds)); }
)";
// Ties, an overflow, subnormals, an infinity and NaNs.
constexpr std::string_view probe_of_halves = R"(
fn halves(low: u32, high: u32) -> u32 { return pack2x16float(vec2(real(low), real(high))); }
fn singles(bits: u32) -> vec2<u32> { return bitcast<vec2<u32>>(unpack2x16float(bits ^ zero)); }
fn probe_halves() {
  note(2u, halves(0x3f801000u, 0x3f803000u) == 0x3c023c00u &&
           halves(0x477ff000u, 0xb4400000u) == 0x80037c00u &&
           (halves(0x7f800001u, 0u) & 0x7fffu) > 0x7c00u &&
           all(singles(0xfc000001u) == vec2(0x33800000u, 0xff800000u)) &&
           (singles(0x7c01u).x & 0x7fffffffu) > 0x7f800000u &&
           bitcast<u32>(f32(f16(real(0x33800000u)))) == 0x33800000u);
}
)";
constexpr std::string_view main_with_subgroups = R"(
@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) unit: u32, @builtin(subgroup_size) size: u32,
        @builtin(subgroup_invocation_id) lane: u32) {
  atomicMax(&found[0], size);
  note(1u, lane != unit % size || subgroupBroadcastFirst(unit) != unit - lane);
  probe_halves();
  note(3u, true);
}
)";
constexpr std::string_view main_alone =
    "@compute @workgroup_size(1) fn main() { probe_halves(); note(3u, true); }";

Findings probe(const Connection& connection, Batches& batches, const Support& supports) {
  abi::Binary binary{.name = "the probe of the driver", .shape = {.units = 1}};
  const bool has_f16 = connection.has_f16();
  binary.code.append(has_f16 ? "enable f16;" : "")
      .append(probe_start)
      .append(has_f16 ? probe_of_halves : "fn probe_halves() {}")
      .append(supports.planes ? main_with_subgroups : main_alone);
  binary.bindings = {{.buffers = {0}, .writable = true}};
  binary.arguments.bytes = 16;
  const Pipeline pipeline(connection, std::move(binary));

  Findings found{};
  const BufferHandle buffer =
      connection.make_buffer(sizeof found, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc);
  const BindGroup group = make_bind_group(connection, pipeline, batches.arguments(),
                                          {{{buffer.get(), 0, sizeof found}}});
  batches.dispatch(pipeline, group.get(), {1, 1, 1});
  batches.read(buffer.get(), 0, std::as_writable_bytes(std::span(found)));
  return found;
}

/// WebGPU cannot fix a subgroup's size, and some drivers choose one for each shader. A plane is
/// the least that the vendor's GPUs have, and a larger subgroup holds several.
void choose_planes(wgsl::Profile& profile, const Adapter& adapter, int probed_size) {
  constexpr std::uint32_t nvidia = shader::nvidia_vendor;
  static const std::map<std::uint32_t, int> least_sizes{
      {nvidia, 32}, {0x1002 /* AMD */, 32}, {0x106B /* Apple */, 32}, {0x8086 /* Intel */, 8}};
  int& size = profile.target.plane_size;
  const bool is_fixed = !adapter.is_gpu() || adapter.vendor == nvidia;
  if (least_sizes.contains(adapter.vendor)) size = least_sizes.at(adapter.vendor);
  size = std::min(is_fixed ? wgsl::max_plane_size : size, probed_size);
  profile.planes_are_subgroups = is_fixed && size == probed_size;
}

}  // namespace

std::string identity_of(const Adapter& adapter) {
  return adapter.name + ", " + adapter.driver + ", wgpu " + std::to_string(driver().GetVersion());
}

wgsl::Profile describe_adapter(const Adapter& adapter, const Connection& connection,
                               Batches& batches, const hal::OpenRequest& request) {
  wgsl::Profile profile = wgsl::standard_profile(wgsl::Dialect::wgpu);
  Target& target = profile.target;
  profile.workarounds = adapter.workarounds;
  profile.has_padded_bindings = true;
  const WGPULimits& limits = connection.limits();
  target.max_units = static_cast<int>(
      std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX));
  target.max_shared_bytes = limits.maxComputeWorkgroupStorageSize;
  target.supports.int64 = connection.has(WGPUNativeFeature_ShaderInt64);
  // The routines for F64 work on its bits.
  target.supports.float64 = target.supports.int64 && connection.has(WGPUNativeFeature_ShaderF64);
  target.supports.planes = connection.has(WGPUNativeFeature_Subgroup);

  const std::string bytes =
      request.measure_once("subgroups and f16", identity_of(adapter), target, [&] {
        Findings measured = probe(connection, batches, target.supports);
        return measured[has_run] != 0 ? base::to_bytes(measured) : "";
      });
  const Findings found = bytes.empty() ? Findings{} : base::from_bytes<Findings>(bytes);
  target.supports.planes = found[subgroup_size] != 0 && found[scatters_subgroups] == 0;
  if (target.supports.planes) {
    choose_planes(profile, adapter, static_cast<int>(found[subgroup_size]));
    profile.has_plane_barrier = connection.has(WGPUNativeFeature_SubgroupBarrier);
  }
  shader::withhold_crashing_types(profile);
  shader::offer_vendors_features(profile, adapter.vendor);
  if (found[converts_halves] != 0) target.features.add(Feature::f16_conversion);
  target.guarantees = {.planes_reconverge = false};
  return profile;
}

}  // namespace cubist::webgpu
