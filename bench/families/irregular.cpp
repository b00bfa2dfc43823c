// Sparse products, selection, sorts, and on the CPU the moving of data.

#include <algorithm>
#include <cmath>

#include "families/race.hpp"
#include "host.hpp"

namespace cubist::bench {
namespace {

/// The same as `sparse_pattern` in `torch_peer.py`. Kind 0 is a 7-point stencil. In kind 1 the
/// rows' lengths follow a power law, and the columns are scattered.
std::pair<std::vector<int>, std::vector<int>> sparse_pattern(int rows, int kind) {
  constexpr std::array neighbours{-16384, -128, -1, 0, 1, 128, 16384};
  std::vector<int> offsets{0};
  std::vector<int> columns;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t length = kind == 0 ? 7 : 4 + (131072 / (1 + (row * 7919 % 65536)));
    for (std::int64_t k = 0; k < length; ++k)
      columns.push_back(static_cast<int>(
          (kind == 0 ? row + rows + neighbours.at(k) : (row * 40503) + (k * 104729)) % rows));
    offsets.push_back(static_cast<int>(columns.size()));
  }
  return {offsets, columns};
}

std::vector<Row> time_spmv(const Device& device) {
  std::vector<Row> rows;
  for (const auto [count, kind] : {std::array{1 << 23, 0}, {1 << 21, 1}}) {
    const auto [offsets, columns] = sparse_pattern(count, kind);
    const kernels::CsrMatrix matrix{{device.upload(offsets), {offsets.size()}},
                                    {device.upload(columns), {columns.size()}},
                                    random_tensor(device, type_of<F32>, {columns.size()})};
    const AnyTensor x = random_tensor(device, type_of<F32>, {count});
    const AnyTensor y = random_tensor(device, type_of<F32>, {count});
    const auto check = [&] {
      const std::array hosts{HostCopy(matrix.values), HostCopy(x), HostCopy(y)};
      for (const Dimensions& at : sample_positions(y.shape(), 2000)) {
        double sum = 0;
        for (int k = offsets[at[0]]; k < offsets[at[0] + 1]; ++k)
          sum += hosts[0].element(k) * hosts[1].element(columns[k]);
        require_within("Cubist", at, hosts[2][at], sum, 1e-3);
      }
    };
    rows.push_back(bandwidth_row(
        kind == 0 ? "spmv-stencil" : "spmv-power-law", "cuSPARSE",
        (8.0 * static_cast<double>(columns.size())) + (12.0 * count),
        beside_torch(device, "spmv", {count, kind}, {[&] { spmv(device, matrix, x, y); }, check}),
        on_cuda(device, 0.9)));
  }
  return rows;
}

/// Each row of `values` starts its row of the keys in order, and `positions` say where they were.
void require_ordered(const AnyTensor& keys, const AnyTensor& values, const AnyTensor& positions,
                     bool descending) {
  for (const Dimensions& at : sample_positions({keys.shape()[0]}, keys.shape()[0] == 1 ? 1 : 4)) {
    const std::vector<float> given = keys.fix(0, at[0]).buffer().as<float>().read();
    const std::vector<float> found = values.fix(0, at[0]).buffer().as<float>().read();
    const std::vector<int> places = positions.fix(0, at[0]).buffer().as<int>().read();
    std::vector<float> ordered = given;
    std::ranges::sort(ordered);
    if (descending) std::ranges::reverse(ordered);
    for (std::size_t k = 0; k < found.size(); ++k) {
      if (found[k] != ordered[k] || given.at(places[k]) != ordered[k])
        throw std::runtime_error("Cubist's order is wrong");
    }
  }
}

std::vector<Row> time_top_k(const Device& device) {
  std::vector<Row> rows;
  for (const int batch : {1, 64}) {
    const AnyTensor logits = random_tensor(device, type_of<F32>, {batch, 128256});
    const AnyTensor values = kernels::empty(device, type_of<F32>, {batch, 50});
    const AnyTensor positions = kernels::empty(device, type_of<I32>, {batch, 50});
    const Times times = beside_torch(device, "top_k", {batch, 128256, 50},
                                     {[&] { kernels::top_k(device, logits, values, positions); },
                                      [&] { require_ordered(logits, values, positions, true); }});
    rows.push_back(latency_row("top-50-of-" + std::to_string(batch) + "x128256", "PyTorch",
                               microseconds, times, on_cuda(device, 3)));
  }
  return rows;
}

/// With the positions, which PyTorch always gives.
std::vector<Row> time_sorts(const Device& device) {
  std::vector<Row> rows;
  for (const auto [count, length] : {std::array{16384, 1024}, {1, 1 << 24}}) {
    const AnyTensor keys = random_tensor(device, type_of<F32>, {count, length});
    std::vector<int> numbers(length);
    std::iota(numbers.begin(), numbers.end(), 0);
    const AnyTensor places = AnyTensor(device.upload(numbers), {length}).broadcast(keys.shape());
    const AnyTensor values = kernels::empty(device, type_of<F32>, keys.shape());
    const AnyTensor positions = kernels::empty(device, type_of<I32>, keys.shape());
    const Times times =
        beside_torch(device, "sort", {count, length},
                     {[&] { kernels::sort_pairs(device, keys, places, values, positions); },
                      [&] { require_ordered(keys, values, positions, false); }});
    const double target = device.properties().target.backend == "webgpu" ? 0.6
                          : count > 1                                    ? on_cuda(device, 1)
                                                                         : 0;
    rows.push_back(latency_row("sort-" + std::to_string(count) + "x" + std::to_string(length),
                               "PyTorch", microseconds, times, target));
  }
  return rows;
}

/// Each side copies the keys, which it then sorts.
std::vector<Row> time_serial_sort(const Device& device) {
  if (device.properties().multiprocessors != 1)
    throw Skipped("VQSort has one thread: run this under taskset 1");
  struct Ascending {};
  const auto vqsort = reinterpret_cast<void (*)(std::uint32_t*, std::size_t, Ascending)>(
      peer_function("libhwy_contrib.so.1", "_ZN3hwy6VQSortEPjmNS_13SortAscendingE"));
  std::vector<std::uint32_t> keys(1 << 20);
  std::ranges::generate(keys, std::mt19937(std::random_device{}()));
  std::vector<std::uint32_t> sorted;
  const auto theirs = [&] {
    sorted = keys;
    vqsort(sorted.data(), sorted.size(), {});
  };
  theirs();
  const AnyTensor input(device.upload(keys), {keys.size()});
  const AnyTensor output = kernels::empty(device, type_of<U32>, input.shape());
  const Entrant ours{
      [&] { kernels::sort(device, input, output); },
      [&] {
        if (!std::ranges::is_sorted(sorted) || output.buffer().as<std::uint32_t>().read() != sorted)
          throw std::runtime_error("the sorts differ");
      }};
  prepare(ours);
  return {latency_row("sort-one-thread", "VQSort", milliseconds,
                      time_batches(
                          batch_on(device, ours.run),
                          [&](int count) { return seconds_each(count, theirs, [] {}); }, false),
                      0.5)};
}

std::vector<Row> time_moves(const Device& device) {
  std::vector<Row> rows;
  const auto require_copied = [](const AnyTensor& from, const AnyTensor& to,
                                 const std::function<Dimensions(Dimensions)>& source) {
    const std::array hosts{HostCopy(from), HostCopy(to)};
    for (const Dimensions& at : sample_positions(to.shape(), 2000))
      require_within("Cubist", at, hosts[1][at], hosts[0][source(at)], 0);
  };
  using Permutation = std::pair<Dimensions, std::vector<int>>;
  for (const auto& [shape, order] : {Permutation{{1, 1, 4096, 4096}, {0, 1, 3, 2}},
                                     Permutation{{16, 1024, 16, 64}, {0, 2, 1, 3}},
                                     Permutation{{64, 64, 56, 56}, {0, 2, 3, 1}}}) {
    const AnyTensor from = random_tensor(device, type_of<F32>, shape).permute(order);
    const AnyTensor to = kernels::empty(device, type_of<F32>, from.shape());
    std::vector<std::int64_t> sizes(shape.begin(), shape.end());
    sizes.insert(sizes.end(), order.begin(), order.end());
    const Times times = beside_torch(device, "permute", sizes,
                                     {[&] { kernels::copy(device, from, to); },
                                      [&] { require_copied(from, to, std::identity()); }});
    rows.push_back(bandwidth_row("permute-to-" + to.shape().to_string(), "PyTorch",
                                 8.0 * static_cast<double>(to.size()), times, 1));
  }
  constexpr int words = 50257;
  std::vector<int> picks(16384);
  std::ranges::generate(picks, [random = std::mt19937(std::random_device{}())]() mutable {
    return random() % words;
  });
  const AnyTensor indices(device.upload(picks), {picks.size(), 1});
  const AnyTensor table = random_tensor(device, type_of<F32>, {words, 768});
  const AnyTensor out = kernels::empty(device, type_of<F32>, {picks.size(), 768});
  const Times times = beside_torch(device, "gather_rows", {words, 768, std::ssize(picks)},
                                   {[&] { kernels::gather(device, table, indices, out); },
                                    [&] {
                                      require_copied(table, out, [&](const Dimensions& at) {
                                        return Dimensions{picks[at[0]], at[1]};
                                      });
                                    }});
  rows.push_back(
      bandwidth_row("gather-rows", "PyTorch", 8.0 * static_cast<double>(out.size()), times, 1));
  return rows;
}

const bool registered = register_family("spmv", {"cuda", "vulkan", "webgpu"}, time_spmv) &&
                        register_family("top-k", {"cuda", "vulkan", "webgpu"}, time_top_k) &&
                        register_family("sort", {"cuda", "vulkan", "webgpu"}, time_sorts) &&
                        register_family("sort", {"cpu"}, time_serial_sort) &&
                        register_family("moves", {"cpu"}, time_moves);

}  // namespace
}  // namespace cubist::bench
