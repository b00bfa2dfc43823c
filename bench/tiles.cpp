// The two kernels of the tiles tutorial against the library's, on every device.

#include <algorithm>

#include <cubist/kernels/attention.hpp>
#include <cubist/kernels/matmul.hpp>

#include "algorithms.hpp"
#include "attention_case.hpp"
#include "matmul_case.hpp"
#include "tiles/attention.hpp"
#include "tiles/matmul.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

struct Contest {
  std::string name;
  double operations;
  std::vector<Tiling> tilings;
  std::function<void(const Tiling&)> ours;
  std::function<void()> library;
  AnyTensor out;
  std::function<void(const std::string& whose)> require_right;
};

/// The fastest tiling, or in a sweep each of them.
std::vector<Row> time_contest(const Device& device, const Contest& c) {
  const auto checked = [&](const std::string& whose, const auto& work) {
    warm_up(work);
    Stream(device).clear(c.out.buffer());
    work();
    c.require_right(whose);
    return batch_on(device, work);
  };
  const Batch library = checked("the library", c.library);
  const auto row_of = [&](const Tiling& tiling, bool is_sweep) {
    const Batch ours = checked(tiling.name(), [&] { c.ours(tiling); });
    Row row = throughput_row(c.name, "the library", c.operations,
                             time_batches(ours, library, is_sweep), 0.9);
    row.note = tiling.name();
    return row;
  };
  std::vector<Row> rows;
  for (const Tiling& tiling : c.tilings) {
    if (!algorithms_to_time({tiling.name()}).empty()) rows.push_back(row_of(tiling, true));
  }
  if (is_sweep()) return rows;
  return {row_of(c.tilings[std::ranges::max_element(rows, {}, &Row::ours) - rows.begin()], false)};
}

/// A sweep also takes the methods that older GPUs get.
std::vector<Tiling> tilings_to_time(const Device& device, Element element, int resident_columns) {
  const Target& target = device.properties().target;
  std::vector<Tiling> all = tilings(target, {element}, {.resident_columns = resident_columns});
  if (is_sweep() && all.front().method == TileMethod::warpgroups)
    std::ranges::copy(tilings(target, {element}, {resident_columns, TileMethod::planes}),
                      std::back_inserter(all));
  return all;
}

std::vector<Row> time_matmul(const Device& device, const std::string& name, Element element) {
  const std::uint64_t size = device.properties().is_gpu ? 4096 : 2048;
  const Product p(device, {"", 0, element, size});
  return time_contest(
      device,
      {name, 2.0 * static_cast<double>(size * size * size), tilings_to_time(device, element, 0),
       [&](const Tiling& tiling) { example::matmul(device, p.a, p.b, p.out, tiling); },
       [&] { kernels::matmul(device, p.a, p.b, p.out); }, p.out,
       [&](const std::string& whose) { p.require_right(whose, HostCopy(p.out)); }});
}

std::vector<Row> time_attention(const Device& device, const std::string& name, Element element,
                                bool causal) {
  const bool is_gpu = device.properties().is_gpu;
  const std::uint64_t length = is_gpu ? 4096 : 1024;
  const AttentionCase c{is_gpu ? 4U : 1U, 16, 16, length, length, causal, 128, element};
  const Attention a(device, c);
  return time_contest(
      device, {name, c.operations(), tilings_to_time(device, element, 128),
               [&](const Tiling& tiling) {
                 example::attention(device, a.q, a.k, a.v, a.out, causal, tiling);
               },
               [&] { kernels::attention(device, a.q, a.k, a.v, a.out, {.causal = causal}); }, a.out,
               [&](const std::string& whose) { a.require_right(whose); }});
}

const bool registered = [] {
  using enum Element;
  for (const auto& [backend, element] : {std::pair{"cuda", bf16},
                                         {"cuda", f32},
                                         {"vulkan", f16},
                                         {"webgpu", f32},
                                         {"cpu", f32},
                                         {"cpu", bf16}}) {
    const std::string type = element == f32 ? "-f32" : element == f16 ? "-f16" : "-bf16";
    const auto add = [&](const std::string& name, auto time, auto... more) {
      benchmarks().push_back({name + type, backend, [=](const Device& device) {
                                return time(device, name + type, element, more...);
                              }});
    };
    add("tiles-matmul", time_matmul);
    add("tiles-attention", time_attention, false);
    add("tiles-causal", time_attention, true);
  }
  return true;
}();

}  // namespace
}  // namespace cubist::bench
