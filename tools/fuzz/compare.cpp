#include "fuzz/compare.hpp"

#include <cmath>

namespace cubist::fuzz {
namespace {

bool agree(Element element, std::uint64_t a, std::uint64_t b) {
  return a == b || (Type{element}.is_float() && std::isnan(detail::decode_float(element, a)) &&
                    std::isnan(detail::decode_float(element, b)));
}

std::string name_of_lane(const Kernel& kernel, std::size_t allocation, std::size_t lane) {
  for (std::size_t k = 0; k < kernel.buffers.size(); ++k) {
    const BufferArgument& buffer = kernel.buffers[k];
    const std::size_t width = buffer.type.width;
    const std::size_t within = lane - buffer.first_lane;
    if (buffer.allocation != allocation || within >= buffer.length * width) continue;
    return "b" + std::to_string(k) + "[" + std::to_string(within / width) + "]" +
           (width > 1 ? "[" + std::to_string(within % width) + "]" : "");
  }
  return "outside every buffer, lane " + std::to_string(lane) + " of allocation " +
         std::to_string(allocation);
}

}  // namespace

std::optional<Failure> compare(const Kernel& kernel, const Device& reference,
                               const Device& device) {
  std::vector<std::vector<Allocation>> results;
  for (const Device* each : {&reference, &device}) {
    try {
      results.push_back(run(kernel, *each));
    } catch (const Error& error) {
      return Failure{each, error.kind(), each->properties().name + " threw: " + error.what()};
    }
  }
  for (std::size_t k = 0; k < kernel.allocations.size(); ++k) {
    const auto& [element, expected] = results[0][k];
    const std::vector<std::uint64_t>& found = results[1][k].lanes;
    for (std::size_t lane = 0; lane < expected.size(); ++lane) {
      if (agree(element, expected[lane], found[lane])) continue;
      return Failure{.description =
                         name_of_lane(kernel, k, lane) + " is " + spell(element, found[lane]) +
                         " on " + device.properties().name + ", and " +
                         spell(element, expected[lane]) + " on " + reference.properties().name};
    }
  }
  return std::nullopt;
}

}  // namespace cubist::fuzz
