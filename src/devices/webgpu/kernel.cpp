#include "devices/webgpu/kernel.hpp"

#include <utility>

#include <llvm/ADT/StringExtras.h>

#include "base/bytes.hpp"
#include "cubist/error.hpp"

namespace cubist::wgsl {

static void transfer(auto& bytes, Binding& binding) {
  bytes(binding.buffers, binding.writable, binding.contents);
}
static void transfer(auto& bytes, Code& code) {
  bytes(code.wgsl, code.bindings, code.fields, code.argument_bytes, code.has_rows);
}

}  // namespace cubist::wgsl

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

Pipeline::Pipeline(const Connection& connection, std::string title, std::uint64_t cube_units,
                   wgsl::Code compiled)
    : code(std::move(compiled)), units(cube_units) {
  name = std::move(title);
  const std::size_t allowed = std::min(connection.limits().maxStorageBuffersPerShaderStage,
                                       connection.limits().maxBindingsPerBindGroup - 1);
  if (code.bindings.size() > allowed) {
    throw Error(ErrorKind::limit_exceeded, name + " binds " + std::to_string(code.bindings.size()) +
                                               " buffers, and this webgpu device allows " +
                                               std::to_string(allowed));
  }

  connection.check("compile " + name);
  const Driver& api = driver();
  WGPUShaderSourceWGSL source{.chain = {.next = nullptr, .sType = WGPUSType_ShaderSourceWGSL},
                              .code = to_wgpu(code.wgsl)};
  const WGPUShaderModuleDescriptor of_module{.nextInChain = &source.chain, .label = {}};
  const Owned<WGPUShaderModule, &Driver::ShaderModuleRelease> module(
      api.DeviceCreateShaderModule(connection.device(), &of_module));
  layout.reset(make_layout(connection, code));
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
  wgsl::Code code = pipeline.code;
  for (wgsl::Binding& binding : code.bindings) binding.writable = true;
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(pipeline.code.wgsl).split(parts, "var<storage, read>");
  code.wgsl = llvm::join(parts, "var<storage, read_write>");
  return std::make_unique<Pipeline>(connection, pipeline.name, pipeline.units, std::move(code));
}

std::string store(Pipeline& pipeline) {
  base::ByteWriter writer;
  writer(pipeline.name, pipeline.units, pipeline.code);
  return std::move(writer).take();
}

std::unique_ptr<Pipeline> load_pipeline(const Connection& connection, std::string_view bytes) {
  std::string name;
  std::uint64_t units = 0;
  wgsl::Code code;
  base::ByteReader{bytes}(name, units, code);
  return std::make_unique<Pipeline>(connection, std::move(name), units, std::move(code));
}

}  // namespace cubist::webgpu
