#include "compiler/abi/binary.hpp"

#include <cstring>
#include <utility>

#include "base/bytes.hpp"

// With structured bindings, a new member that is left out does not compile.

namespace cubist::trace::log {

static void transfer(auto& bytes, Site& site) {
  auto& [where, format, types] = site;
  bytes(where, format, types);
}
static void transfer(auto& bytes, Sites& log) {
  auto& [kernel, sites] = log;
  bytes(kernel, sites);
}

}  // namespace cubist::trace::log

namespace cubist::abi {

static void transfer(auto& bytes, Arguments& arguments) {
  auto& [fields, size, by_address] = arguments;
  bytes(fields, size, by_address);
}
static void transfer(auto& bytes, Binding& binding) {
  auto& [buffers, writable, contents] = binding;
  bytes(buffers, writable, contents);
}
static void transfer(auto& bytes, Binary& binary) {
  auto& [name, code, entry, shape, arguments, log, features, buffers, bindings, all_writable_code,
         table, tensor_maps, inline_code_lines, driver_cache, unstored_program] = binary;
  bytes(name, code, entry, shape, arguments, log, features, buffers, bindings, all_writable_code,
        table, tensor_maps, inline_code_lines, driver_cache);
}

std::string to_bytes(Binary& binary) { return base::to_bytes(binary); }
Binary from_bytes(std::string_view bytes) { return base::from_bytes<Binary>(bytes); }

namespace {

CompiledKernel::TensorMap describe(const trace::BoxTensor& tensor) {
  CompiledKernel::TensorMap map{tensor.buffer, tensor.element_bytes, tensor.swizzle_bytes};
  for (std::size_t axis = 0; axis < tensor.rank; ++axis) {
    map.box.push_back(tensor.box[axis]);
    map.extents.push_back({tensor.extents[axis].value, tensor.extents[axis].is_argument != 0});
    map.strides.push_back({tensor.strides[axis].value, tensor.strides[axis].is_argument != 0});
  }
  return map;
}

void describe_bindings(std::span<Binding> bindings, CompiledKernel& kernel) {
  for (unsigned number = 1; Binding& binding : bindings) {
    for (const unsigned buffer : binding.buffers) {
      if (buffer >= kernel.buffers.size()) continue;  // the log, in a kernel that is only dumped
      kernel.buffers[buffer].binding = number;
      kernel.buffers[buffer].writable = binding.writable;
    }
    if (binding.buffers.empty()) kernel.tables.push_back({std::move(binding.contents), number});
    ++number;
  }
}

}  // namespace

CompiledKernel describe(Binary binary, CodeFormat format, const trace::Signature& signature,
                        const Target& target) {
  CompiledKernel kernel{.name = signature.name,
                        .format = format,
                        .entry = std::move(binary.entry),
                        .features = std::move(binary.features),
                        .units = signature.units,
                        .cluster_size = static_cast<int>(binary.shape.cluster_size),
                        .plane_size = target.plane_size,
                        .index_bits = signature.index_bits,
                        .shared_bytes = binary.shape.shared_bytes,
                        .fields = std::move(binary.arguments.fields),
                        .argument_bytes = binary.arguments.bytes,
                        .arguments_by_address = binary.arguments.by_address};
  if (format == CodeFormat::spirv || format == CodeFormat::hsaco) {
    kernel.words.resize(binary.code.size() / sizeof(std::uint32_t));
    std::memcpy(kernel.words.data(), binary.code.data(), binary.code.size());
  } else {
    kernel.text = std::move(binary.code);
  }
  for (const trace::BufferParameter& buffer : signature.buffers) {
    kernel.buffers.push_back({buffer.type, buffer.alignment, buffer.alias_group, buffer.writable});
  }
  for (const Type type : signature.scalars) kernel.scalars.push_back({type});
  describe_bindings(binary.bindings, kernel);
  if (!binary.table.empty()) kernel.tables.push_back({std::move(binary.table)});
  for (const trace::BoxTensor& tensor : binary.tensor_maps)
    kernel.tensor_maps.push_back(describe(tensor));
  return kernel;
}

}  // namespace cubist::abi
