#include "models.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <regex>

#include <cubist/kernels.hpp>

#include "algorithms.hpp"

namespace cubist::bench {
namespace {

struct ProductShape {
  const char* model;
  std::uint64_t batches, m, n, k;
  std::string_view order = "nt";  ///< That of a linear layer.
};

constexpr std::array<ProductShape, 20> products{{
    {"Llama 3 8B, prefill", 1, 4096, 4096, 4096},
    {"Llama 3 8B, prefill", 1, 2048, 14336, 4096},
    {"Llama 2 7B, a short prompt", 1, 300, 4096, 11008},
    {"Llama 3 8B, decoding", 1, 1, 6144, 4096},
    {"Llama 3 8B, decoding", 1, 1, 4096, 14336},
    {"Qwen2 7B, 4 streams", 1, 4, 18944, 3584},
    {"Llama 3 8B, 8 streams", 1, 8, 14336, 4096},
    {"Llama 3 8B, 32 streams", 1, 32, 4096, 14336},
    {"Llama 3 8B, 128 streams", 1, 128, 14336, 4096},
    {"GPT-2, decoding", 1, 1, 3072, 768, "nn"},
    {"GPT-2, logits", 1, 1, 50257, 768},
    {"GPT-2, prefill", 1, 1024, 2304, 768, "nn"},
    {"BERT, 32 x 128 tokens", 1, 4096, 3072, 768},
    {"ViT-B, one image", 1, 197, 768, 3072},
    {"Whisper, encoder", 1, 1500, 5120, 1280},
    {"LoRA, down", 1, 4096, 16, 4096},
    {"a weight's gradient", 1, 768, 768, 16384, "tn"},
    {"a Gram matrix", 1, 256, 256, 32768},
    {"BERT, scores", 384, 128, 128, 64},
    {"Swin, windows", 1024, 49, 32, 49, "nn"},
}};

struct AttentionShape {
  const char* model;
  AttentionCase sizes;
};

constexpr std::array<AttentionShape, 10> attentions{{
    {"Llama 2, prefill", {4, 16, 16, 4096, 4096, false, 128}},
    {"Llama 3, prefill", {1, 32, 8, 4096, 4096, true, 128}},
    {"Llama 3, short prompts", {8, 32, 8, 512, 512, true, 128}},
    {"Llama 3, decoding", {16, 32, 8, 1, 4096, false, 128}},
    {"Gemma", {2, 16, 16, 2048, 2048, true, 256}},
    {"GPT-2", {8, 12, 12, 1024, 1024, true, 64}},
    {"ViT-B", {64, 12, 12, 197, 197, false, 64}},
    {"Whisper, encoder", {4, 20, 20, 1500, 1500, false, 64}},
    {"Stable Diffusion", {2, 8, 8, 4096, 4096, false, 40}},
    {"Stable Diffusion, text", {16, 8, 8, 1024, 77, false, 80}},
}};

struct Bias {
  Slice<const F32> bias;

  Vec<F32> operator()(const Vec<F32>& x, const Index& /*batch*/, const Index& /*row*/,
                      const Index& column) const {
    return x + bias.as<Vec<F32>>(x.type())[column / x.width()];
  }
};

/// One shape, and how to run and check it.
struct Trial {
  std::string name;
  const char* model;
  std::vector<std::string> algorithms;
  std::function<void(const std::string& algorithm)> run;
  AnyTensor out;
  std::function<void(const std::string& whose)> require_right;
};

void add_rows(std::vector<Row>& rows, const Device& device, const ModelSuite& suite,
              const Trial& trial, const Race& race) {
  const auto row_of = [&](const std::string& algorithm, bool is_quick) {
    warm_up([&] { trial.run(algorithm); });
    Stream(device).clear(trial.out.buffer());
    trial.run(algorithm);
    trial.require_right("Cubist " + algorithm);
    const Fastest fastest = race([&] { trial.run(algorithm); }, is_quick);
    Row row =
        latency_row(trial.name, fastest.peer, microseconds, fastest.times, suite.least_target);
    row.note = algorithm.empty() ? trial.model : algorithm;
    return row;
  };
  std::vector<Row> own;
  for (const std::string& algorithm :
       suite.as_ampere ? trial.algorithms : algorithms_to_time(trial.algorithms)) {
    if (!suite.as_ampere || algorithm.find("planes") != std::string::npos)
      own.push_back(row_of(algorithm, !algorithm.empty()));
  }
  if (suite.as_ampere && !is_sweep())
    own = {row_of(std::ranges::max(own, {}, &Row::ratio).note, false)};
  rows.insert(rows.end(), own.begin(), own.end());
}

/// Calls `add(shape, rows)` for each shape that the peer takes, and sums up.
template <class Shape, std::size_t Count>
std::vector<Row> time_each(const ModelSuite& suite, const std::array<Shape, Count>& shapes,
                           const auto& add) {
  const char* only = std::getenv("CUBIST_BENCH_MODELS");
  std::vector<Row> rows;
  for (const Shape& shape : std::span(shapes).first(suite.as_ampere ? 1 : Count)) {
    if (only != nullptr && !std::regex_search(shape.model, std::regex(only))) continue;
    try {
      add(shape, rows);
    } catch (const Skipped& reason) {
      std::fprintf(stderr, "%s: %s is skipped: %s\n", suite.name.c_str(), shape.model,
                   reason.what());
    }
  }
  if (rows.size() < 2 || is_sweep()) return rows;
  double logarithms = 0;
  for (const Row& row : rows) logarithms += std::log(row.ratio);
  const double mean = std::exp(logarithms / static_cast<double>(rows.size()));
  const Row worst = std::ranges::min(rows, {}, &Row::ratio);
  const std::string note = "geometric, of " + std::to_string(rows.size()) + " shapes";
  rows.push_back({suite.name + "-mean", worst.peer, "x", mean, 1, mean, suite.mean_target, note});
  rows.push_back({suite.name + "-worst", worst.peer, "x", worst.ratio, 1, worst.ratio,
                  suite.least_target, worst.name});
  return rows;
}

std::string joined(std::initializer_list<std::uint64_t> extents) {
  std::string text;
  for (const std::uint64_t extent : extents)
    text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text;
}

}  // namespace

std::vector<Row> time_products(
    const Device& device, const ModelSuite& suite,
    const std::function<Race(const MatmulCase&, const Product&)>& race_for) {
  return time_each(suite, products, [&](const ProductShape& shape, std::vector<Row>& rows) {
    constexpr std::uint64_t most_rows_on_a_cpu = 1024;
    const std::uint64_t m =
        device.properties().is_gpu ? shape.m : std::min(shape.m, most_rows_on_a_cpu);
    const MatmulCase c{.name = shape.model,
                       .target = 0,
                       .factor = suite.element,
                       .m = m,
                       .n = shape.n,
                       .k = shape.k,
                       .order = shape.order,
                       .has_bias = suite.has_bias,
                       .batches = shape.batches};
    const Product p(device, c);
    const Race race = race_for(c, p);
    kernels::MatmulOptions options;
    if (c.has_bias) options.epilogue = Bias{device.upload(p.bias)};
    const auto run = [&](const std::string& algorithm) {
      options.algorithm = algorithm;
      kernels::matmul(device, p.a, p.b, p.out, options);
    };
    add_rows(rows, device, suite,
             {(c.batches > 1 ? joined({c.batches}) + " of " : "") + joined({c.m, c.n, c.k}),
              shape.model, kernels::matmul_algorithms(device, p.a, p.b, p.out, options), run, p.out,
              [&](const std::string& whose) { p.require_right(whose, HostCopy(p.out)); }},
             race);
  });
}

std::vector<Row> time_attentions(const Device& device, const ModelSuite& suite,
                                 const std::function<Race(const AttentionCase&)>& race_for) {
  return time_each(suite, attentions, [&](const AttentionShape& shape, std::vector<Row>& rows) {
    AttentionCase c = shape.sizes;
    c.element = suite.element;
    if (!device.properties().is_gpu) {
      c.batches = (c.batches + 7) / 8;
      if (c.queries > 2048) c.queries = c.keys = 2048;
    }
    const Race race = race_for(c);
    const Attention a(device, c);
    const auto run = [&](const std::string& algorithm) {
      kernels::attention(device, a.q, a.k, a.v, a.out,
                         {.causal = c.causal, .algorithm = algorithm});
    };
    add_rows(rows, device, suite,
             {joined({c.batches, c.heads, c.queries, c.keys, c.head_size}), shape.model,
              kernels::attention_algorithms(device, a.q, a.k, a.v, a.out, {.causal = c.causal}),
              run, a.out, [&](const std::string& whose) { a.require_right(whose); }},
             race);
  });
}

namespace {

/// The copy is of half the weights, as it also writes. It is a kernel, since a driver's may be
/// slow.
std::vector<Row> time_one_row(const Device& device) {
  const bool is_webgpu = device.properties().target.backend == "webgpu";
  std::vector<Row> rows;
  for (const std::string_view order : {"nt", "nn"}) {
    const Product p(device, {"", 0, is_webgpu ? Element::f32 : Element::bf16, 1,
                             is_webgpu ? 16384U : 32768U, 8192, order});
    const AnyBuffer& weights = p.b.buffer();
    const AnyTensor from(weights.subbuffer(0, weights.size() / 2), {weights.size() / 2});
    const AnyTensor to = kernels::empty(device, weights.element_type(), from.shape());
    const auto ours = [&] { kernels::matmul(device, p.a, p.b, p.out); };
    const auto copy = [&] { kernels::copy(device, from, to); };
    warm_up(ours);
    ours();
    p.require_right("Cubist", HostCopy(p.out));
    rows.push_back(bandwidth_row(
        "one-row-" + std::string(order), "a copy", static_cast<double>(weights.size_bytes()),
        time_batches(batch_on(device, ours), batch_on(device, copy), false),
        is_webgpu ? 0.7 : 0.85));
  }
  return rows;
}

const bool registered = [] {
  for (const char* backend : {"cuda", "vulkan", "webgpu", "cpu"})
    benchmarks().push_back({"one-row", backend, time_one_row});
  return true;
}();

}  // namespace
}  // namespace cubist::bench
