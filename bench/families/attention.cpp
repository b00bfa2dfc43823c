// Attention with the user's functions, with a paged cache, and backwards.

#include <cmath>

#include "families/race.hpp"

namespace cubist::bench {
namespace {

constexpr std::uint64_t size = 128;
constexpr int window = 1024;
constexpr float cap = 50;

using Matrix = std::vector<std::vector<double>>;

Matrix head_of(const AnyTensor& tensor, std::uint64_t batch, std::uint64_t head) {
  const HostCopy host(tensor.fix(0, batch).fix(0, head));
  Matrix rows(tensor.shape()[2], std::vector<double>(size));
  for (std::size_t k = 0; k < rows.size() * size; ++k) rows[k / size][k % size] = host.element(k);
  return rows;
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// `changed` gives -infinity for a hidden key.
std::vector<double> weights_of(const std::vector<double>& query, const Matrix& keys,
                               const std::function<double(double, double)>& changed) {
  std::vector<double> weights;
  for (const std::vector<double>& key : keys)
    weights.push_back(
        std::exp(changed(dot(query, key) / std::sqrt(size), static_cast<double>(weights.size()))));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

void require_sum(const std::vector<double>& found, const std::vector<double>& weights,
                 const Matrix& rows) {
  std::vector<double> sum(size);
  for (std::size_t k = 0; k < weights.size() * size; ++k)
    sum[k % size] += weights[k / size] * rows[k / size][k % size];
  const double largest = std::max(std::ranges::max(sum), -std::ranges::min(sum));
  for (std::size_t d = 0; d < size; ++d)
    require_within("Cubist", {d}, found[d], sum[d], largest / 32);
}

struct Prompt {
  explicit Prompt(const Device& device)
      : type(fastest_float(device)),
        shape{type == type_of<F32> ? 1 : 4, 16, 4096, size},
        q(random_tensor(device, type, shape)),
        k(random_tensor(device, type, shape)),
        v(random_tensor(device, type, shape)),
        out(random_tensor(device, type, shape)) {}

  [[nodiscard]] double operations(double keys_each) const {
    return 4.0 * static_cast<double>(q.size()) * keys_each;
  }

  Type type;
  Dimensions shape;
  AnyTensor q;
  AnyTensor k;
  AnyTensor v;
  AnyTensor out;
};

std::vector<Row> time_functions(const Device& device) {
  struct Variant {
    const char* name;
    kernels::AttentionOptions options;
    double keys_each;
    std::function<double(double score, double head, double distance)> changed;
  };
  const auto capped = [](double score, double /*head*/, double /*distance*/) {
    return cap * std::tanh(score / cap);
  };
  const std::vector<Variant> variants{
      {"window",
       {.causal = true,
        .mask_function = [](Index query, Index key) { return query - key < window; }},
       896,
       [](double score, double /*head*/, double distance) {
         return distance <= 0 && distance > -window ? score : -HUGE_VAL;
       }},
      {"alibi",
       {.causal = true,
        .score_function =
            [](F32 score, Index /*batch*/, Index head, Index query, Index key) {
              return score +
                     (exp2(cast<F32>(head + 1) * -0.5F) * cast<F32>(cast<I32>(key - query)));
            }},
       2048,
       [](double score, double head, double distance) {
         return distance <= 0 ? score + (std::exp2(-0.5 * (head + 1)) * distance) : -HUGE_VAL;
       }},
      {"soft-cap",
       {.score_function = [](F32 score, Index, Index, Index,
                             Index) { return cap * tanh(score * (1 / cap)); }},
       4096,
       capped},
      {"soft-cap-fast-math",
       {.score_function =
            [](F32 score, Index, Index, Index, Index) {
              const FastMath fast;
              return cap * tanh(score * (1 / cap));
            }},
       4096,
       capped}};
  const Prompt p(device);
  std::vector<Row> rows;
  for (const Variant& variant : variants) {
    const auto check = [&] {
      for (const Dimensions& at : sample_positions(p.shape, 3)) {
        const auto of = [&](const AnyTensor& tensor) { return head_of(tensor, at[0], at[1]); };
        const auto changed = [&](double score, double key) {
          return variant.changed(score, static_cast<double>(at[1]),
                                 key - static_cast<double>(at[2]));
        };
        require_sum(of(p.out)[at[2]], weights_of(of(p.q)[at[2]], of(p.k), changed), of(p.v));
      }
    };
    const Times times =
        beside_torch(device, "flex_attention",
                     {static_cast<std::int64_t>(p.shape[0]),
                      std::min<std::int64_t>(std::ssize(rows), 2), torch_number(p.type)},
                     {[&] { attention(device, p.q, p.k, p.v, p.out, variant.options); }, check});
    rows.push_back(throughput_row(std::string("attention-") + variant.name, "FlexAttention",
                                  p.operations(variant.keys_each), times, on_cuda(device, 1.3)));
    if (on_cuda(device, 1) == 0) break;
  }
  return rows;
}

/// 64 sequences of 1 to 8,192 keys, in shuffled pages of 16, with 32 heads on 8.
std::vector<Row> time_paged(const Device& device) {
  constexpr int page_size = 16;
  constexpr int pages_each = 512;
  const Type type = fastest_float(device);
  const int batches = type == type_of<F32> ? 32 : 64;
  std::mt19937 random(std::random_device{}());
  std::vector<int> lengths(batches);
  std::vector<int> table;
  int pages = 0;
  for (int& length : lengths) {
    length = 1 + static_cast<int>(random() % (std::size_t{page_size} * pages_each));
    for (int slot = 0; slot < pages_each; ++slot)
      table.push_back(slot * page_size < length ? pages++ : -1);
  }
  std::vector<int> places(pages);
  std::iota(places.begin(), places.end(), 0);
  std::ranges::shuffle(places, random);
  for (int& page : table) page = page < 0 ? page : places[page];
  const kernels::AttentionOptions options{
      .key_lengths = AnyTensor(device.upload(lengths), {batches}),
      .page_table = AnyTensor(device.upload(table), {batches, pages_each})};
  const AnyTensor q = random_tensor(device, type, {batches, 32, 1, size});
  const AnyTensor out = random_tensor(device, type, q.shape());
  std::vector<Row> rows;
  for (const Type cache : {type, type_of<E4M3>}) {
    const AnyTensor k = random_tensor(device, cache, {pages, 8, page_size, size});
    const AnyTensor v = random_tensor(device, cache, k.shape());
    const auto check = [&] {
      for (const Dimensions& at : sample_positions(q.shape(), 3)) {
        const auto unpaged = [&](const AnyTensor& tensor) {
          Matrix all;
          for (int slot = 0; slot * page_size < lengths[at[0]]; ++slot) {
            for (auto& row : head_of(tensor, table[(at[0] * pages_each) + slot], at[1] / 4))
              all.push_back(std::move(row));
          }
          all.resize(lengths[at[0]]);
          return all;
        };
        require_sum(head_of(out, at[0], at[1])[0],
                    weights_of(head_of(q, at[0], at[1])[0], unpaged(k),
                               [](double score, double /*key*/) { return score; }),
                    unpaged(v));
      }
    };
    const double bytes = std::accumulate(lengths.begin(), lengths.end(), 0.0) * 2 * 8 * size *
                         static_cast<double>(cache.bytes());
    rows.push_back(beside_copy(device, "paged-decoding-" + cache.name(), bytes,
                               {[&] { attention(device, q, k, v, out, options); }, check},
                               on_cuda(device, 0.85)));
  }
  return rows;
}

/// One row of each gradient, given the forward pass's results.
void require_gradients(const Prompt& p, const kernels::AttentionGradients& found,
                       const AnyTensor& log_sums, bool causal) {
  const Dimensions at = sample_positions(p.shape, 3).back();
  const auto of = [&](const AnyTensor& tensor) { return head_of(tensor, at[0], at[1]); };
  const std::array all{of(p.q), of(p.k), of(p.v), of(p.out), of(found.out)};
  const auto& [q, k, v, out, given] = all;
  const HostCopy logarithms(log_sums.fix(0, at[0]).fix(0, at[1]));
  const auto weight = [&](std::size_t query, std::size_t key) {
    return causal && key > query
               ? 0
               : std::exp((dot(q[query], k[key]) / std::sqrt(size)) - logarithms.element(query));
  };
  const auto change = [&](std::size_t query, std::size_t key) {
    return weight(query, key) * (dot(given[query], v[key]) - dot(given[query], out[query])) /
           std::sqrt(size);
  };
  std::array<std::vector<double>, 3> factors;
  const std::size_t own = std::max<std::size_t>(at[2], 8);
  for (std::size_t other = 0; other < q.size(); ++other) {
    factors[0].push_back(change(own, other));
    factors[1].push_back(change(other, own));
    factors[2].push_back(weight(other, own));
  }
  require_sum(of(found.q)[own], factors[0], k);
  require_sum(of(found.k)[own], factors[1], q);
  require_sum(of(found.v)[own], factors[2], given);
}

std::vector<Row> time_backward(const Device& device) {
  const Prompt p(device);
  const auto random = [&] { return random_tensor(device, p.type, p.shape); };
  const kernels::AttentionGradients gradients{random(), random(), random(), random()};
  const AnyTensor log_sums =
      kernels::empty(device, type_of<F32>, {p.shape[0], p.shape[1], p.shape[2]});
  std::vector<Row> rows;
  for (const bool causal : {false, true}) {
    const kernels::AttentionOptions options{.causal = causal, .log_sum_exp = log_sums};
    attention(device, p.q, p.k, p.v, p.out, options);
    const Times times =
        beside_torch(device, "attention_backward",
                     {static_cast<std::int64_t>(p.shape[0]), causal, torch_number(p.type)},
                     {[&] { attention_backward(device, p.q, p.k, p.v, p.out, gradients, options); },
                      [&] { require_gradients(p, gradients, log_sums, causal); }});
    rows.push_back(throughput_row(causal ? "attention-backward-causal" : "attention-backward",
                                  p.type == type_of<F32> ? "PyTorch" : "cuDNN",
                                  2.5 * p.operations(causal ? 2048 : 4096), times,
                                  on_cuda(device, 0.85)));
    if (on_cuda(device, 1) == 0) break;
  }
  return rows;
}

const bool registered =
    register_family("attention-functions", {"cuda", "vulkan", "webgpu"}, time_functions) &&
    register_family("attention-paged", {"cuda", "vulkan", "webgpu"}, time_paged) &&
    register_family("attention-backward", {"cuda", "vulkan", "webgpu"}, time_backward);

}  // namespace
}  // namespace cubist::bench
