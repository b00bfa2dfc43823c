#include "compiler/llvm/nvptx/exporter.hpp"

#include <array>
#include <utility>

#include "compiler/llvm/nvptx/codegen.hpp"
#include "compiler/passes/pipeline.hpp"
#include "cubist/error.hpp"
#include "devices/cuda/tensor_maps.hpp"
#include "hal/argument_words.hpp"

namespace cubist::cuda {
namespace {

using Kind = CompiledKernel::Field::Kind;

std::vector<hal::NamedTarget> targets() {
  // Compute capabilities, with the most KB of shared memory that a block may ask for.
  constexpr std::array<std::pair<int, std::size_t>, 6> gpus{
      {{70, 96}, {75, 64}, {80, 163}, {86, 99}, {89, 99}, {90, 227}}};
  std::vector<hal::NamedTarget> named;
  for (const auto& [capability, kilobytes] : gpus) {
    const Target target = describe_gpu(capability, kilobytes << 10U).target;
    named.push_back({target.architecture, target});
  }
  return named;
}

Processor processor_for(const Target& target) {
  llvm::StringRef digits = target.architecture;
  int capability = 0;
  if (!digits.consume_front("sm_") || digits.getAsInteger(10, capability)) {
    throw Error(ErrorKind::invalid_argument, "the architecture of a cuda target is '" +
                                                 target.architecture + "', but must be like sm_90");
  }
  // The target of a device with an old driver lacks features, and gets PTX for that driver.
  Processor processor = describe_gpu(capability, target.max_shared_bytes);
  for (int ptx = oldest_ptx; ptx < newest_ptx && processor.target.features != target.features;
       ++ptx) {
    const Processor older = describe_gpu(capability, target.max_shared_bytes, ptx);
    if (older.target.features == target.features) processor = older;
  }
  Target expected = hal::with_limits_of(target, processor.target);
  expected.max_units = std::min(expected.max_units, processor.target.max_units);
  hal::require_same(target, expected, "its limits on memory, and downwards that on units");
  processor.target = target;
  return processor;
}

void describe_arguments(CompiledKernel& kernel) {
  const auto add = [&](Kind kind, unsigned number) {
    kernel.fields.push_back({kind, number, kernel.argument_bytes, sizeof(std::uint64_t)});
    kernel.argument_bytes += sizeof(std::uint64_t);
  };
  static_assert(hal::ArgumentWords::first_cube == 3 && hal::ArgumentWords::first_argument == 6);
  for (const Kind kind : {Kind::cube_count, Kind::first_cube}) {
    for (unsigned axis = 0; axis < 3; ++axis) add(kind, axis);
  }
  for (unsigned buffer = 0; buffer < kernel.buffers.size(); ++buffer) {
    add(Kind::address, buffer);
    add(Kind::length, buffer);
  }
  for (unsigned scalar = 0; scalar < kernel.scalars.size(); ++scalar) add(Kind::scalar, scalar);
}

void describe_tensor_map(const trace::BoxTensor& tensor, CompiledKernel& kernel) {
  const std::size_t offset = llvm::alignTo(kernel.argument_bytes, tensor_map_alignment);
  kernel.fields.push_back({Kind::tensor_map, static_cast<unsigned>(kernel.tensor_maps.size()),
                           offset, tensor_map_bytes});
  kernel.argument_bytes = offset + tensor_map_bytes;
  CompiledKernel::TensorMap map{tensor.buffer, tensor.element_bytes, tensor.swizzle_bytes};
  for (std::size_t axis = 0; axis < tensor.rank; ++axis) {
    map.box.push_back(tensor.box[axis]);
    map.extents.push_back({tensor.extents[axis].value, tensor.extents[axis].is_argument != 0});
    map.strides.push_back({tensor.strides[axis].value, tensor.strides[axis].is_argument != 0});
  }
  kernel.tensor_maps.push_back(std::move(map));
}

void generate_ptx(const trace::Record& record, const Target& target, const Dump& dump,
                  CompiledKernel& kernel) {
  const Processor processor = processor_for(target);
  const passes::Compilation compilation = passes::optimise(record, target, dump);
  Code code = generate(compilation.kernel(), processor, dump);
  kernel.format = CodeFormat::ptx;
  kernel.text = std::move(code.ptx);
  kernel.entry = std::move(code.entry);
  kernel.shared_bytes = ir::shared_bytes_of(compilation.kernel());
  kernel.cluster_size = static_cast<int>(ir::cluster_size_of(compilation.kernel()));
  describe_arguments(kernel);
  for (const trace::BoxTensor& tensor : code.box_tensors) describe_tensor_map(tensor, kernel);
}

}  // namespace

const hal::Exporter exporter{.targets = targets, .generate = generate_ptx};

}  // namespace cubist::cuda
