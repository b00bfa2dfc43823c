// The kernel library against a copy, CUB and torch.compile, and on shaders against our `cuda`.

#include "library.hpp"

#include <list>
#include <random>

#include "cuda/cub_peers.hpp"
#include "cuda/peer.hpp"
#include "torch_peer.hpp"

namespace cubist::bench {
namespace {

struct Case {
  std::string name;
  Job (*make)(const Device& device, const Matrix& matrix);
  Matrix matrix;
  double share_of_copy = 0;  ///< The target, if it has one.
  std::string torch_case{};
};

constexpr Matrix square{16384, 16384};
constexpr Matrix activations{32768, 4096, Element::bf16};
constexpr Matrix long_row{1, 1 << 28};

const std::vector<Case> cases{
    {"map", map_job, square, 0.9},
    {"cast", cast_job, square, 0.9},
    {"sum-first-axis", sum_job<0>, square, 0.9},
    {"sum-last-axis", sum_job<1>, square, 0.9},
    {"softmax", softmax_job, activations, 0.85, "softmax"},
    {"layer-norm", norm_job<true>, activations, 0.85, "layer_norm"},
    {"rms-norm", norm_job<false>, activations, 0.85, "rms_norm"},
    {"transpose", transpose_job, square, 0.85, "transpose"},
    {"softmax-128", softmax_job, {1 << 20, 128, Element::bf16}, 0, "softmax"},
    {"softmax-131072", softmax_job, {1024, 131072, Element::bf16}, 0, "softmax"}};

/// For two sides that move different numbers of bytes.
Row compare(const std::string& name, const std::string& peer, const Job& job, const Batch& ours,
            double peer_bytes, const Batch& theirs, double target) {
  Times times = time_batches(ours, theirs, false);
  times.theirs *= job.bytes / peer_bytes;
  return bandwidth_row("library-" + name, peer, job.bytes, times, target);
}

std::vector<Row> beside_copy(const Device& device) {
  const PeerStream stream(device);
  const PeerCopy copy(stream, random_floats(long_row.columns, 1));
  std::vector<Row> rows;
  for (const Case& each : cases) {
    if (each.share_of_copy == 0) continue;
    const Job job = each.make(device, each.matrix);
    rows.push_back(compare(each.name, PeerCopy::name, job, batch_on(device, job.run),
                           8.0 * long_row.columns, batch_on(stream, std::cref(copy)),
                           each.share_of_copy));
  }
  return rows;
}

std::vector<Row> beside_torch(const Device& device) {
  std::list<TorchPeer> peers;
  for (const Case& each : cases) {
    if (each.torch_case.empty()) continue;
    peers.emplace_back(
        device, each.torch_case,
        std::vector{std::int64_t(each.matrix.rows), std::int64_t(each.matrix.columns)});
  }
  for (TorchPeer& peer : peers) peer.wait_until_ready();
  std::vector<Row> rows;
  for (const Case& each : cases) {
    if (each.torch_case.empty()) continue;
    const Job job = each.make(device, each.matrix);
    rows.push_back(compare(
        each.name, "torch.compile", job, batch_on(device, job.run), job.bytes,
        [&](int count) { return peers.front().seconds_each(count); }, 1));
    peers.pop_front();
  }
  return rows;
}

/// With one element fewer along each axis; and from the second element of a buffer.
std::vector<Row> beside_aligned(const Device& device) {
  std::vector<Case> tried = cases;
  std::erase_if(tried, [](const Case& each) { return each.share_of_copy == 0; });
  tried.push_back({"scan", scan_job, long_row});
  std::vector<Row> rows;
  for (const Case& each : tried) {
    const auto [height, width, element, skipped] = each.matrix;
    const Job aligned = each.make(device, each.matrix);
    for (const auto& [suffix, matrix] :
         {std::pair{"-odd", Matrix{(height - 1) | 1U, width - 1, element}},
          std::pair{"-misaligned", Matrix{height, width, element, 1}}}) {
      const Job job = each.make(device, matrix);
      rows.push_back(compare(each.name + suffix, "aligned", job, batch_on(device, job.run),
                             aligned.bytes, batch_on(device, aligned.run), 0.85));
    }
  }
  return rows;
}

std::vector<Row> beside_cuda(const Device& device) {
  const Device cuda = cuda_beside(device);
  std::vector<Row> rows;
  for (Case each : cases) {
    if (each.share_of_copy == 0) continue;
    each.matrix.element = Element::f32;
    const Job ours = each.make(device, each.matrix);
    const Job theirs = each.make(cuda, each.matrix);
    rows.push_back(compare(each.name, "cuda", ours, batch_on(device, ours.run), theirs.bytes,
                           batch_on(cuda, theirs.run),
                           device.properties().target.backend == "vulkan" ? 0.85 : 0.75));
  }
  return rows;
}

/// One of CUB's calls, with its scratch memory.
class CubCall {
 public:
  using Call = std::function<std::size_t(void* scratch, std::size_t bytes)>;

  CubCall(const PeerStream& stream, Call call)
      : call_(std::move(call)), scratch_(stream, (call_(nullptr, 0) / sizeof(float)) + 1) {
    (*this)();
  }
  void operator()() const { call_(scratch_.pointer(), scratch_.bytes()); }

 private:
  Call call_;
  PeerBuffer scratch_;
};

std::vector<Row> time_scan(const Device& device) {
  const PeerStream stream(device);
  const std::vector<float> input = random_floats(long_row.columns, 1);
  const PeerBuffer in(stream, input);
  const PeerBuffer out(stream, input.size());
  const CubCall cub(stream, [&](void* scratch, std::size_t bytes) {
    return cub_scan(scratch, bytes, in.pointer(), out.pointer(), long_row.columns, stream.get());
  });
  require_prefix_sums("CUB", input, out.read(), 0.5);  // it adds the tiles in a chain
  const Job job = scan_job(device, long_row);
  return {compare("scan", "CUB", job, batch_on(device, job.run), job.bytes,
                  batch_on(stream, std::cref(cub)), 1)};
}

/// The two sorts check each other, since there is only one stable order.
std::vector<Row> time_sort(const Device& device) {
  constexpr int count = 1 << 26;
  const PeerStream stream(device);
  const auto column = [&] { return kernels::empty(device, {Element::u32}, {count}); };
  const std::array ours{column(), column(), column(), column()};  // keys, values, and both sorted
  kernels::random_bits(
      device, kernels::random_bits(device, {.seed = std::random_device()()}, ours[0]), ours[1]);
  const auto bits_of = [&](int k) {
    return ours[k].buffer().reinterpreted({Element::f32}).as<float>().read();
  };
  const std::array<PeerBuffer, 4> theirs{
      {{stream, bits_of(0)}, {stream, bits_of(1)}, {stream, count}, {stream, count}}};
  const auto words = [&](int k) { return reinterpret_cast<unsigned*>(theirs[k].pointer()); };

  std::vector<Row> rows;
  for (const bool has_values : {false, true}) {
    const CubCall cub(stream, [&](void* scratch, std::size_t bytes) {
      return cub_sort(scratch, bytes, words(0), words(2), has_values ? words(1) : nullptr, words(3),
                      count, stream.get());
    });
    const auto sort = [&] {
      has_values ? kernels::sort_pairs(device, ours[0], ours[1], ours[2], ours[3])
                 : kernels::sort(device, ours[0], ours[2]);
    };
    kernels::fill(device, ours[2], 0);
    sort();
    for (int k = 2; k < (has_values ? 4 : 3); ++k) {
      if (!std::ranges::equal(bits_of(k), theirs[k].read(), {}, std::bit_cast<unsigned, float>,
                              std::bit_cast<unsigned, float>)) {
        throw std::runtime_error("Cubist and CUB sort differently");
      }
    }
    rows.push_back(bandwidth_row(
        has_values ? "library-sort-pairs" : "library-sort-keys", "CUB", count,
        time_batches(batch_on(device, sort), batch_on(stream, std::cref(cub)), false), 0.85));
    rows.back().unit = "Gkeys/s";
  }
  return rows;
}

const bool registered = [] {
  benchmarks().insert(benchmarks().end(), {{"library-copy", "cuda", beside_copy},
                                           {"library-torch", "cuda", beside_torch},
                                           {"library-aligned", "cuda", beside_aligned},
                                           {"library-scan", "cuda", time_scan},
                                           {"library-sort", "cuda", time_sort},
                                           {"library", "vulkan", beside_cuda},
                                           {"library", "webgpu", beside_cuda}});
  return true;
}();

}  // namespace
}  // namespace cubist::bench
