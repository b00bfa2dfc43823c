#include "fuse.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace fusion {
namespace {

using namespace cubist;

// The interpreter runs while the kernel is recorded. Its loop, its stack and its calls through
// pointers are all comptime: the fused kernel has only the loads, the arithmetic and the store.
void fused(Comptime<std::vector<Step>> steps, std::vector<Slice<const Lanes>> inputs,
           Slice<Lanes> out) {
  const Index i = absolute_pos();
  if_ (i >= out.size()) return;
  std::vector<Lanes> loaded;
  for (const Slice<const Lanes>& input : inputs) loaded.push_back(input[i]);
  const auto leaf = [&](const Step& step) {
    return step.kind == Step::Kind::input ? loaded[step.number]
                                          : Lanes(out.element_type(), step.constant);
  };
  out[i] = evaluate(*steps, leaf, [](const Operation& operation, const Lanes& a, const Lanes& b) {
    return operation.on_device(a, b);
  });
}

}  // namespace

void fuse(const Device& device, const Expression& expression, std::span<const Buffer<float>> inputs,
          const Buffer<float>& out) {
  if (inputs.size() != expression.inputs.size() ||
      std::ranges::count(inputs, out.size(), &Buffer<float>::size) != std::ssize(inputs)) {
    throw std::invalid_argument("the expression needs " + std::to_string(expression.inputs.size()) +
                                " inputs of " + std::to_string(out.size()) + " elements");
  }
  const auto run = [&](std::size_t first, std::size_t count, int width) {
    std::vector<Slice<const Lanes>> parts;
    for (const Buffer<float>& input : inputs) {
      parts.emplace_back(input.subbuffer(first, count).vectorized(width));
    }
    launch<fused>(device, cover(count / width), expression.steps, parts,
                  out.subbuffer(first, count).vectorized(width));
  };
  // A GPU needs 16-byte loads for full bandwidth. On a CPU, the units already fill the SIMD lanes.
  const int width = device.properties().is_gpu ? 4 : 1;
  const std::size_t left_over = out.size() % width;
  run(0, out.size() - left_over, width);
  run(out.size() - left_over, left_over, 1);
}

}  // namespace fusion
