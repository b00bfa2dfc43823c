// The options of attention, and its gradients, against sums in double precision.

#include <cmath>
#include <numeric>

#include "library/host_tensor.hpp"
#include "support/attention_call.hpp"

namespace cubist::test {
namespace {

using kernels::AttentionOptions;

constexpr Type f32 = type_of<F32>;
constexpr Type f16 = type_of<F16>;
constexpr Type bf16 = type_of<BF16>;

/// What the options say, on the host. Positions are `{batch, head, query, key}`.
struct Rules {
  std::function<bool(const Dimensions&)> sees = [](const Dimensions&) { return true; };
  std::function<double(double, const Dimensions&)> changed = [](double score, const Dimensions&) {
    return score;
  };
  std::vector<std::uint64_t> key_lengths{};
  std::vector<std::uint64_t> query_lengths{};
};

class Reference {
 public:
  Reference(const AttentionCall& c, const Rules& rules, const HostTensor& k, const HostTensor& v)
      : q_(c.q),
        k_(k),
        v_(v),
        group_(q_.shape[1] / k.shape[1]),
        scale_(c.options.scale.value_or(1 / std::sqrt(q_.shape[3])) * c.options.key_scale),
        slack_(c.q.tensor.element_type() == f32   ? 0x1p-15
               : c.q.tensor.element_type() == f16 ? 0x1p-9
                                                  : 0x1p-6),
        weights_({q_.shape[0], q_.shape[1], q_.shape[2], k.shape[2]}),
        slopes_(weights_),
        out(c.out.tensor.shape()),
        log_sums({q_.shape[0], q_.shape[1], q_.shape[2]}) {
    for_each_position(log_sums.shape, [&](const Dimensions& row) {
      const std::uint64_t queries =
          rules.query_lengths.empty() ? q_.shape[2] : rules.query_lengths[row[0]];
      const std::uint64_t keys = rules.key_lengths.empty() ? k.shape[2] : rules.key_lengths[row[0]];
      double total = 0;
      for (std::uint64_t key = 0; key < keys && row[2] < queries; ++key) {
        const Dimensions at{row[0], row[1], row[2], key};
        if ((c.options.causal && key + queries > row[2] + keys) || !rules.sees(at)) continue;
        const double score = scale_ * dot(q_, row, k_, key_of(at));
        total += weights_[at] = std::exp(rules.changed(score, at));
        slopes_[at] = (rules.changed(score + 1e-6, at) - rules.changed(score - 1e-6, at)) / 2e-6;
      }
      log_sums[row] = std::log(total);
    });
    for_each_pair([&](const Dimensions& at, const Dimensions& row) {
      weights_[at] /= std::exp(log_sums[row]);
      add_row(out, row, weights_[at] * c.options.value_scale, v_, key_of(at));
    });
  }

  /// Of q, k, v and the bias.
  [[nodiscard]] std::vector<Sums> gradients(const HostTensor& given) const {
    std::vector<Sums> all{Sums(q_.shape), Sums(k_.shape), Sums(v_.shape), Sums(weights_.shape)};
    for_each_pair([&](const Dimensions& at, const Dimensions& row) {
      const double change =
          weights_[at] * (dot(given, row, v_, key_of(at)) - dot(given, row, out.values, row));
      // The output that delta is made from has been rounded.
      const double doubt = weights_[at] * slack_ * std::sqrt(v_.shape[3]) / 4;
      add_row(all[0], row, change * slopes_[at] * scale_, k_, key_of(at), doubt * scale_);
      add_row(all[1], key_of(at), change * slopes_[at] * scale_, q_, row, doubt * scale_);
      add_row(all[2], key_of(at), weights_[at], given, row);
      all[3].add(at, change, slack_);
      all[3].errors[at] += doubt;
    });
    return all;
  }

 private:
  static std::size_t start_of(const HostTensor& tensor, const Dimensions& row) {
    return tensor.flat(row) * tensor.shape[3];
  }
  static double dot(const HostTensor& a, const Dimensions& i, const HostTensor& b,
                    const Dimensions& j) {
    const double* first = &a.values[start_of(a, i)];
    return std::inner_product(first, first + a.shape[3], &b.values[start_of(b, j)], 0.0);
  }
  void add_row(Sums& sums, const Dimensions& row, double factor, const HostTensor& from,
               const Dimensions& source, double doubt = 0) const {
    const double* terms = &from.values[start_of(from, source)];
    double* values = &sums.values.values[start_of(sums.values, row)];
    double* errors = &sums.errors.values[start_of(sums.values, row)];
    for (std::size_t d = 0, size = from.shape[3]; d < size; ++d) {
      values[d] += factor * terms[d];
      errors[d] += std::abs(terms[d]) * ((std::abs(factor) * slack_) + doubt);
    }
  }
  [[nodiscard]] Dimensions key_of(const Dimensions& at) const {
    return {at[0], at[1] / group_, at[3]};
  }
  void for_each_pair(const std::function<void(const Dimensions&, const Dimensions&)>& visit) const {
    for_each_position(weights_.shape, [&](const Dimensions& at) {
      if (weights_[at] != 0) visit(at, {at[0], at[1], at[2]});
    });
  }

  HostTensor q_;
  HostTensor k_;
  HostTensor v_;
  std::uint64_t group_;
  double scale_;
  double slack_;
  HostTensor weights_;
  HostTensor slopes_;

 public:
  Sums out;
  HostTensor log_sums;
};

Coverage coverage_on(const Device& device) {
  return device.properties().is_gpu ? Coverage::configurations : Coverage::algorithms;
}

void expect_right(const Device& device, AttentionCall c, const Reference& expected) {
  const Placed log_sums(device, Element::f32, expected.log_sums.shape, Lay::transposed);
  c.options.log_sum_exp = log_sums;
  for (const std::string& name : choose(device,
                                        attention_algorithms(device, c.q.tensor, c.k.tensor,
                                                             c.v.tensor, c.out.tensor, c.options),
                                        coverage_on(device))) {
    SCOPED_TRACE(name);
    c.options.algorithm = name;
    kernels::fill(device, log_sums, 7);
    expected.out.expect_in(c.out, [&] {
      attention(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options);
    });
    expect_values(log_sums.read(), expected.log_sums.values, 1e-5, 1e-4);
  }
}

void expect_right(const Device& device, const AttentionCall& c, const Rules& rules) {
  expect_right(device, c, Reference(c, rules, c.k, c.v));
}

/// A prompt, and a few queries whose keys are shared out.
std::vector<AttentionSizes> prompt_and_decoding(const Device& device) {
  if (device.properties().is_gpu) return {{2, 4, 2, 301, 523, 64}, {2, 4, 2, 3, 1301, 128}};
  return {{2, 2, 1, 19, 141}, {2, 2, 1, 2, 261}};
}

struct Alibi {
  Slice<const F32> slopes;

  F32 operator()(const F32& score, const Index& batch, const Index& head, const Index& query,
                 const Index& key) const {
    const F32 slope = slopes[head] + slopes[4 + (key % 2)];
    return (3 * tanh(score / 3)) + (slope * (cast<F32>(key) - cast<F32>(query + batch)));
  }
};

void add_window_and_alibi(const Device& device, AttentionOptions& options, Rules& rules) {
  options.mask_function = [](const Index& query, const Index& key) {
    return (query != 1) & (key - query < 70);
  };
  // The function's accesses are checked, so past the four slopes it reads 0. `check` would object.
  const float unseen = is_interpreter(device) ? 0 : 1;
  const auto stored = device.upload({-0.125F, 0.0625F, -0.03125F, 0.F, unseen, unseen});
  options.score_function = Alibi{is_interpreter(device) ? stored : stored.subbuffer(0, 4)};
  rules.sees = [](const Dimensions& at) { return at[2] != 1 && at[3] - at[2] < 70; };
  rules.changed = [](double score, const Dimensions& at) {
    constexpr std::array slopes{-0.125, 0.0625, -0.03125, 0.0};
    return (3 * std::tanh(score / 3)) +
           (slopes.at(at[1]) * (static_cast<double>(at[3]) - static_cast<double>(at[2] + at[0])));
  };
}

/// Each hides some keys, and the mask whole blocks of them.
void add_mask_and_bias(const Device& device, const AttentionSizes& s, AttentionOptions& options,
                       Rules& rules) {
  HostTensor mask({s.batches, 1, s.queries, s.keys});
  HostTensor bias({s.heads, 1, s.keys}, random_integers(std::size_t{1} * s.heads * s.keys, -3, 3));
  for_each_position(mask.shape, [&](const Dimensions& at) {
    mask[at] = at[3] / 128 % 2 != at[0] && (at[2] + at[3]) % 5 != 0 ? 1 : 0;
  });
  if (device.properties().target.guarantees.special_values) bias[{1, 0, 2}] = -HUGE_VAL;
  options.mask = uploaded(device, type_of<Bool>, mask.shape, mask.values);
  options.bias = uploaded(device, f16, bias.shape, bias.values);
  rules.sees = [=](const Dimensions& at) { return mask[{at[0], 0, at[2], at[3]}] != 0; };
  rules.changed = [=](double score, const Dimensions& at) {
    return score + bias[{at[1], 0, at[3]}];
  };
}

/// What lies past a length must not matter.
void spoil(const Device& device, const TestTensor& tensor,
           const std::vector<std::uint64_t>& lengths) {
  for (std::size_t batch = 0; batch < lengths.size(); ++batch) {
    const AnyTensor own = tensor.tensor.fix(0, batch);
    kernels::fill(device, own.slice(1, lengths[batch], own.shape()[1] - lengths[batch]), NAN);
  }
}

void add_lengths(const Device& device, const AttentionSizes& s, AttentionCall& c, Rules& rules) {
  rules.key_lengths = {s.keys - 4UL, 9};
  rules.query_lengths = {s.queries - 1UL, 0UL + s.queries};
  c.options.key_lengths = uploaded(device, type_of<I32>, {2}, {s.keys - 4.0, 9});
  c.options.query_lengths = uploaded(device, type_of<U16>, {2}, {s.queries - 1.0, 0.0 + s.queries});
  spoil(device, c.k, rules.key_lengths);
  spoil(device, c.v, rules.key_lengths);
  spoil(device, c.q, rules.query_lengths);
}

DEVICE_TEST(AttentionOptions, FunctionsHideKeysAndChangeScores) {
  for (const AttentionSizes sizes : prompt_and_decoding(device)) {
    AttentionCall c = call_of(device, f16, sizes);
    Rules rules;
    add_window_and_alibi(device, c.options, rules);
    expect_right(device, c, rules);
  }
}

DEVICE_TEST(AttentionOptions, MaskAndBiasTensorsBroadcast) {
  int turn = 0;
  for (const AttentionSizes sizes : prompt_and_decoding(device)) {
    AttentionCall c = call_of(device, turn++ == 0 ? bf16 : f32, sizes, {.causal = true});
    Rules rules;
    add_mask_and_bias(device, sizes, c.options, rules);
    expect_right(device, c, rules);
  }
}

DEVICE_TEST(AttentionOptions, LengthsComeFromBuffers) {
  for (const AttentionSizes sizes : prompt_and_decoding(device)) {
    AttentionCall c = call_of(device, bf16, sizes, {.causal = true});
    Rules rules;
    add_lengths(device, sizes, c, rules);
    expect_right(device, c, rules);
  }
}

DEVICE_TEST(AttentionOptions, ReadsAPagedCache) {
  int turn = 0;
  for (const AttentionSizes s : prompt_and_decoding(device)) {
    for (const Type cache : {f16, type_of<E4M3>}) {
      if (!device.properties().is_gpu && turn++ % 3 == 0) continue;
      constexpr int page_size = 24;
      const int pages = (s.keys + page_size - 1) / page_size;
      AttentionCall c = call_of(device, cache == f16 ? f16 : bf16, s,
                                {.causal = true, .key_scale = 0.5, .value_scale = 3});
      c.k = TestTensor(device, cache, {2 * pages, page_size, s.key_heads, s.size})
                .permuted({0, 2, 1, 3});
      c.v = TestTensor(device, cache, {2 * pages, s.key_heads, page_size, s.size});
      HostTensor table({2, pages});
      for_each_position(table.shape, [&](const Dimensions& at) {
        table[at] = static_cast<double>((2 * (pages - at[1])) - 1 - at[0]);
      });
      const auto unpaged = [&](const HostTensor& all) {
        HostTensor own({2, s.key_heads, pages * page_size, s.size});
        for_each_position(own.shape, [&](const Dimensions& at) {
          own[at] = all[{static_cast<int>(table[{at[0], at[2] / page_size}]), at[1],
                         at[2] % page_size, at[3]}];
        });
        return own;
      };
      const Reference expected(c, {.key_lengths = {0UL + s.keys, 30}}, unpaged(c.k), unpaged(c.v));
      table[{1, 2}] = -1;  // past the sequence's end
      c.options.page_table = uploaded(device, type_of<I32>, table.shape, table.values);
      c.options.key_lengths = uploaded(device, type_of<I32>, {2}, {0.0 + s.keys, 30});
      expect_right(device, c, expected);
    }
  }
}

DEVICE_TEST(AttentionOptions, OneGraphServesAGrowingBatch) {
  AttentionCall c = call_of(device, f32, {.batches = 2, .queries = 1, .keys = 140});
  const Stream stream = Stream::create(device);
  const Buffer<int> lengths = device.zeros<int>(2);
  c.options.key_lengths = AnyTensor(lengths, {2});
  const Graph step = Graph::capture(stream, [&] {
    attention(stream, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options);
  });
  for (const int length : {0, 5, 139}) {
    lengths.write(std::vector{length, length + 1});
    Reference(c, {.key_lengths = {0UL + length, length + 1UL}}, c.k, c.v).out.expect_in(c.out, [&] {
      step.replay(stream);
    });
  }
  lengths.write(std::vector{3, 141});
  step.replay(stream);
  expect_error(ErrorKind::check_failed, {"sequence 1 has 141 keys", "0 to 140"},
               [&] { stream.sync(); });
}

DEVICE_TEST(AttentionOptions, APageOutOfRangeIsAnError) {
  AttentionCall c = call_of(device, f32, {.keys = 4});
  c.options.page_table = uploaded(device, type_of<I32>, {1, 2}, {0, 1});
  attention(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options);
  expect_error(ErrorKind::check_failed, {"page_table[0][1] is 1", "1 pages"},
               [&] { device.sync(); });
}

void expect_gradients(const Device& device, AttentionCall c, const Rules& rules,
                      const kernels::ScoreFunction& derivative = {}) {
  const Type type = c.q.tensor.element_type();
  const TestTensor given(device, type, c.out.tensor.shape());
  spoil(device, given, rules.query_lengths);
  const Reference reference(c, rules, c.k, c.v);
  const std::vector<Sums> expected = reference.gradients(given);
  c.options.log_sum_exp =
      uploaded(device, f32, reference.log_sums.shape, reference.log_sums.values);
  const AnyTensor out = uploaded(device, type, c.out.tensor.shape(), reference.out.values.values);
  std::vector<TestTensor> found;
  for (std::size_t k = 0; k < (c.options.bias ? 4U : 3U); ++k)
    found.emplace_back(device, k == 1 ? f32 : type, expected[k].values.shape);
  kernels::AttentionGradients gradients{
      given.tensor, found[0].tensor, found[1].tensor, found[2].tensor, {}, derivative};
  if (c.options.bias) gradients.bias = found[3].tensor;
  for (const std::string& name :
       choose(device,
              attention_backward_algorithms(device, c.q.tensor, c.k.tensor, c.v.tensor, out,
                                            c.options),
              coverage_on(device))) {
    SCOPED_TRACE(name);
    c.options.algorithm = name;
    // Each check restores its tensor, calls the next, and then looks.
    std::function<void()> run = [&] {
      attention_backward(device, c.q.tensor, c.k.tensor, c.v.tensor, out, gradients, c.options);
    };
    for (std::size_t k = 0; k < found.size(); ++k)
      run = [&, k, inner = run] { expected[k].expect_in(found[k], inner); };
    run();
  }
}

AttentionSizes training_sizes(const Device& device) {
  return device.properties().is_gpu ? AttentionSizes{2, 2, 1, 261, 299, 128}
                                    : AttentionSizes{2, 2, 1, 21, 37, 16};
}

DEVICE_TEST(AttentionBackward, TakesOddSizesAndGroups) {
  expect_gradients(device, call_of(device, bf16, training_sizes(device), {.causal = true}), {});
  expect_gradients(device, call_of(device, f32, {1, 2, 2, 35, 18, 13, 7}), {});
  if (device.properties().is_gpu)
    expect_gradients(device, call_of(device, f16, {1, 1, 1, 140, 70, 256}, {.causal = true}), {});
}

DEVICE_TEST(AttentionBackward, FollowsFunctions) {
  AttentionCall c = call_of(device, f16, training_sizes(device));
  Rules rules;
  add_window_and_alibi(device, c.options, rules);
  expect_gradients(device, c, rules,
                   [](const F32& score, const Index&, const Index&, const Index&, const Index&) {
                     return 1 - (tanh(score / 3) * tanh(score / 3));
                   });
}

DEVICE_TEST(AttentionBackward, FollowsTensorsAndLengths) {
  const AttentionSizes sizes = training_sizes(device);
  AttentionCall c = call_of(device, f16, sizes, {.causal = true});
  Rules rules;
  add_mask_and_bias(device, sizes, c.options, rules);
  add_lengths(device, sizes, c, rules);
  expect_gradients(device, c, rules);
}

DEVICE_TEST(AttentionBackward, TakesRowsUnderAHugeBias) {
  constexpr int keys = 8;
  AttentionCall c = call_of(device, f32, {.queries = 2, .keys = keys});
  const Dimensions& shape = c.out.tensor.shape();
  c.options.bias = AnyTensor(device.upload({-1e9F, std::numeric_limits<float>::lowest()}), {2, 1});
  c.options.log_sum_exp = kernels::empty(device, f32, {shape[0], shape[1], shape[2]});
  attention(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options);
  const AnyTensor ones = kernels::empty(device, f32, shape);
  kernels::fill(device, ones, 1);
  const Placed of_v(device, Element::f32, c.v.tensor.shape());
  const kernels::AttentionGradients gradients{ones, kernels::empty(device, f32, c.q.tensor.shape()),
                                              kernels::empty(device, f32, c.k.tensor.shape()),
                                              of_v};
  // The bias swallows the scores, so all keys weigh the same.
  const double expected =
      2.0 * static_cast<double>(shape[1]) / static_cast<double>(of_v->shape()[1] * keys);
  for (const std::string name : {"", "direct"}) {
    c.options.algorithm = name;
    attention_backward(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, gradients,
                       c.options);
    expect_values(of_v.read(), Values(of_v->size(), expected), 1e-5, 1e-6);
  }
}

DEVICE_TEST(AttentionBackward, AHiddenKeyReachesNoGradient) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  AttentionCall c = call_of(device, f32, {.queries = 9, .keys = 12});
  c.options.mask_function = [](const Index& /*query*/, const Index& key) { return key != 5; };
  kernels::fill(device, c.k.tensor.slice(2, 5, 1), NAN);
  kernels::fill(device, c.v.tensor.slice(2, 5, 1), INFINITY);
  expect_gradients(device, c, {.sees = [](const Dimensions& at) { return at[3] != 5; }});
}

}  // namespace
}  // namespace cubist::test
