// Products by 4-bit weights, and of doubles.

#include <cmath>

#include "families/race.hpp"

namespace cubist::bench {
namespace {

/// `line(j)` is column `j` of the right operand.
void require_product(const AnyTensor& a, const AnyTensor& out, double slack,
                     const std::function<std::vector<double>(std::uint64_t)>& line) {
  for (const Dimensions& at : sample_positions(out.shape(), 24)) {
    const HostCopy row(a.fix(0, at[0]));
    const std::vector<double> column = line(at[1]);
    double sum = 0;
    double squares = 0;
    for (std::size_t k = 0; k < column.size(); ++k) {
      sum += row.element(k) * column[k];
      squares += std::pow(row.element(k) * column[k], 2);
    }
    require_within("Cubist", at, HostCopy(out.fix(0, at[0]))[{at[1]}], sum,
                   slack * std::sqrt(squares));
  }
}

std::vector<Row> time_int4(const Device& device) {
  constexpr int n = 28672;
  constexpr int k = 8192;
  constexpr int group = 128;
  const Type type = fastest_float(device);
  const bool is_gpu = device.properties().is_gpu;
  const AnyTensor codes = kernels::empty(device, type_of<U32>, {n, k / 8});
  kernels::random_bits(device, kernels::RandomSource{std::random_device{}()}, codes);
  const AnyTensor scales = random_tensor(device, type_of<F16>, {n, k / group}, 0.01F);
  const auto weights =
      kernels::QuantizedTensor(kernels::Storage::i4, {n, k}, codes, scales, {group}).transposed();
  const auto line = [&](std::uint64_t j) {
    const std::vector<std::uint32_t> words = codes.fix(0, j).buffer().as<std::uint32_t>().read();
    const HostCopy own(scales.fix(0, j));
    std::vector<double> values;
    for (int at = 0; at < k; ++at) {
      const auto code = static_cast<int>((words[at / 8] >> (at % 8 * 4)) & 15U);
      values.push_back((code < 8 ? code : code - 16) * own.element(at / group));
    }
    return values;
  };
  std::vector<Row> rows;
  for (const int m : {1, 16, 4096}) {
    const AnyTensor a = random_tensor(device, type, {m, k});
    const AnyTensor out = random_tensor(device, type, {m, n});
    const Entrant ours{[&] { matmul(device, a, weights, out); },
                       [&] { require_product(a, out, 0x1p-5, line); }};
    const std::string name = "int4-" + std::to_string(m) + "x28672x8192";
    if (!is_gpu)
      return {beside_copy(device, name, (0.5 * n * k) + (2.0 * n * k / group), ours, 0.7)};
    rows.push_back(latency_row(name, "cuBLAS in " + type.name(), microseconds,
                               beside_torch(device, "linear", {m, n, k, torch_number(type)}, ours),
                               on_cuda(device, m <= 16 ? 2.5 : 0.8)));
  }
  return rows;
}

std::vector<Row> time_doubles(const Device& device) {
  constexpr int side = 4096;
  if (!device.properties().target.supports.float64) throw Skipped("it has no F64");
  const auto random = [&] { return random_tensor(device, type_of<F64>, {side, side}); };
  const std::array all{random(), random(), random()};
  const auto& [a, b, out] = all;
  const auto line = [&](std::uint64_t j) { return b.fix(0, j).buffer().as<double>().read(); };
  const Times times = beside_torch(device, "linear", {side, side, side, torch_number(type_of<F64>)},
                                   {[&] { kernels::matmul(device, a, b.permute({1, 0}), out); },
                                    [&] { require_product(a, out, 0x1p-42, line); }});
  return {throughput_row("f64-4096", "cuBLAS", 2 * std::pow(side, 3), times, on_cuda(device, 0.8))};
}

const bool registered = register_family("int4", {"cuda", "vulkan", "webgpu", "cpu"}, time_int4) &&
                        register_family("f64", {"cuda", "vulkan", "webgpu"}, time_doubles);

}  // namespace
}  // namespace cubist::bench
