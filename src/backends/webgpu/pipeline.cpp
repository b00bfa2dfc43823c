#include "backends/webgpu/pipeline.hpp"

#include <utility>

#include "cubist/error.hpp"

namespace cubist::webgpu {
namespace {

WGPUBindGroupLayout make_layout(const Connection& connection, const wgsl::Code& code) {
  std::vector<WGPUBindGroupLayoutEntry> entries;
  const auto add = [&](WGPUBufferBindingType type, std::uint64_t least_bytes) {
    WGPUBindGroupLayoutEntry entry{};
    entry.binding = entries.size();
    entry.visibility = WGPUShaderStage_Compute;
    entry.buffer.type = type;
    entry.buffer.hasDynamicOffset = type == WGPUBufferBindingType_Uniform ? 1 : 0;
    entry.buffer.minBindingSize = least_bytes;  // spares a check at each dispatch
    entries.push_back(entry);
  };
  add(WGPUBufferBindingType_Uniform, code.argument_bytes);
  for (const wgsl::Binding& binding : code.bindings) {
    add(binding.writable ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage,
        wgsl::binding_granule);
  }
  WGPUBindGroupLayoutDescriptor descriptor{};
  descriptor.entryCount = entries.size();
  descriptor.entries = entries.data();
  return driver().DeviceCreateBindGroupLayout(connection.device(), &descriptor);
}

}  // namespace

Pipeline::Pipeline(const Connection& connection, const trace::Signature& signature,
                   wgsl::Code compiled)
    : code(std::move(compiled)), units(signature.units.volume()) {
  const std::size_t allowed = std::min(connection.limits().maxStorageBuffersPerShaderStage,
                                       connection.limits().maxBindingsPerBindGroup - 1);
  if (code.bindings.size() > allowed) {
    throw Error(ErrorKind::limit_exceeded,
                signature.name + " binds " + std::to_string(code.bindings.size()) +
                    " buffers, and this webgpu device allows " + std::to_string(allowed));
  }
  log = code.log;
  for (const trace::BufferParameter& buffer : signature.buffers) {
    element_bytes.push_back(buffer.type.bytes());
  }
  element_bytes.push_back(sizeof(std::uint32_t));

  const Driver& api = driver();
  WGPUShaderSourceWGSL source{.chain = {.next = nullptr, .sType = WGPUSType_ShaderSourceWGSL},
                              .code = to_wgpu(code.wgsl)};
  const WGPUShaderModuleDescriptor of_module{.nextInChain = &source.chain, .label = {}};
  const Owned<WGPUShaderModule, &Driver::ShaderModuleRelease> module(
      api.DeviceCreateShaderModule(connection.device(), &of_module));
  layout.reset(make_layout(connection, code));
  connection.check("compile " + signature.name);

  WGPUBindGroupLayout group = layout.get();
  WGPUPipelineLayoutDescriptor of_layout{};
  of_layout.bindGroupLayoutCount = 1;
  of_layout.bindGroupLayouts = &group;
  const Owned<WGPUPipelineLayout, &Driver::PipelineLayoutRelease> whole_layout(
      api.DeviceCreatePipelineLayout(connection.device(), &of_layout));
  WGPUComputePipelineDescriptor descriptor{};
  descriptor.layout = whole_layout.get();
  descriptor.compute.module = module.get();
  descriptor.compute.entryPoint = to_wgpu(wgsl::entry_point);
  handle.reset(api.DeviceCreateComputePipeline(connection.device(), &descriptor));
  connection.check("make a pipeline of " + signature.name);
  code.wgsl = std::string();
}

}  // namespace cubist::webgpu
