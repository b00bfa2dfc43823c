#include "calibration/run_cube.hpp"

#include <memory>
#include <vector>

#include "compiler/compiler.hpp"
#include "trace/recorder.hpp"

namespace cubist::calibration {
namespace {

using hal::Place;

trace::Record record_kernel(const Target& target, void (*kernel)(), int units,
                            std::span<const Type> buffers) {
  trace::Signature signature{.name = "driver_probe",
                             .units = units,
                             .flat_grid = true,
                             .checks = trace::BoundsChecks::off,
                             .buffers = {},
                             .scalars = {}};
  for (const Type type : buffers) {
    signature.buffers.push_back(
        {type, true, hal::full_alignment, static_cast<unsigned>(signature.buffers.size())});
  }
  return trace::Recorder(signature, target, trace::no_sampling).record([&] {
    trace::Recorder::begin_run();
    kernel();
  });
}

}  // namespace

void run_cube(hal::Device& device, const Target& target, void (*function)(), int units,
              std::span<const Type> types, std::span<const std::span<std::byte>> buffers) {
  const trace::Record record = record_kernel(target, function, units, types);
  abi::Binary binary = device.compiler().compile(record, {});
  const std::unique_ptr<hal::Kernel> kernel = device.load(binary);
  hal::Queue& queue = device.make_queue();
  const bool is_staged = device.traits().stages_transfers;
  std::vector<std::unique_ptr<hal::Memory>> owned;
  std::vector<hal::Binding> bindings;
  std::vector<Place> stages;
  for (const std::span<std::byte> bytes : buffers) {
    const Place place{owned.emplace_back(device.allocate(bytes.size())).get()};
    const std::size_t length =
        bytes.size() / record.signature.buffers[bindings.size()].type.bytes();
    bindings.push_back({place.memory, 0, length, bytes.size()});
    stages.push_back(
        is_staged ? Place{owned.emplace_back(device.allocate_pinned(bytes.size())).get()} : place);
    queue.write(stages.back(), bytes);
    if (is_staged) queue.copy({stages.back(), place, bytes.size()});
  }
  queue.launch(*kernel, {.cubes = 1, .buffers = bindings, .scalars = {}});
  for (std::size_t k = 0; is_staged && k < buffers.size(); ++k)
    queue.copy({{bindings[k].memory}, stages[k], buffers[k].size()});
  queue.sync();
  for (std::size_t k = 0; k < buffers.size(); ++k) queue.read(stages[k], buffers[k]);
}

}  // namespace cubist::calibration
