#include "devices/webgpu/kernel.hpp"

#include <utility>

#include "cubist/error.hpp"

namespace cubist::webgpu {
namespace {

WGPUBindGroupLayout make_layout(const Connection& connection, const abi::Binary& binary) {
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
  add(WGPUBufferBindingType_Uniform, binary.arguments.bytes);
  for (const abi::Binding& binding : binary.bindings) {
    add(binding.writable ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage,
        wgsl::binding_granule);
  }
  WGPUBindGroupLayoutDescriptor descriptor{};
  descriptor.entryCount = entries.size();
  descriptor.entries = entries.data();
  return driver().DeviceCreateBindGroupLayout(connection.device(), &descriptor);
}

}  // namespace

Pipeline::Pipeline(const Connection& connection, abi::Binary compiled)
    : binary(std::move(compiled)) {
  name = binary.name;
  const std::string code = std::exchange(binary.code, {});
  const std::size_t allowed = std::min(connection.limits().maxStorageBuffersPerShaderStage,
                                       connection.limits().maxBindingsPerBindGroup - 1);
  if (binary.bindings.size() > allowed) {
    throw Error(ErrorKind::limit_exceeded,
                name + " binds " + std::to_string(binary.bindings.size()) +
                    " buffers, and this webgpu device allows " + std::to_string(allowed));
  }

  connection.check("compile " + name);
  const Driver& api = driver();
  WGPUShaderSourceWGSL source{.chain = {.next = nullptr, .sType = WGPUSType_ShaderSourceWGSL},
                              .code = to_wgpu(code)};
  const WGPUShaderModuleDescriptor of_module{.nextInChain = &source.chain, .label = {}};
  const Owned<WGPUShaderModule, &Driver::ShaderModuleRelease> module(
      api.DeviceCreateShaderModule(connection.device(), &of_module));
  layout.reset(make_layout(connection, binary));
  connection.check("compile " + name);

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
  connection.check("make a pipeline of " + name);
}

std::unique_ptr<Pipeline> with_all_writable(const Connection& connection,
                                            const Pipeline& pipeline) {
  abi::Binary binary = pipeline.binary;
  binary.code = std::exchange(binary.all_writable_code, {});
  for (abi::Binding& binding : binary.bindings) binding.writable = true;
  return std::make_unique<Pipeline>(connection, std::move(binary));
}

}  // namespace cubist::webgpu
