#include "kernels/attention/problem.hpp"

#include <cmath>
#include <numbers>

#include "kernels/dispatch/decoys.hpp"

namespace cubist::kernels {
namespace {

const char* error_in(const AnyTensor& q, const AnyTensor& k, const AnyTensor& v,
                     const AnyTensor& out, bool is_paged) {
  const std::array all{&q, &k, &v, &out};
  const Type type = q.element_type();
  if (std::ranges::any_of(all, [](const AnyTensor* tensor) { return tensor->rank() != 4; }))
    return "each needs four axes: batch, head, position and feature";
  const Type cache = k.element_type();
  if ((type != type_of<F16> && type != type_of<BF16> && type != type_of<F32>) ||
      out.element_type() != type || v.element_type() != cache ||
      (cache != type && !(cache.is_float() && cache.bytes() == 1))) {
    return "all must hold the same of F16, BF16 and F32, unless k and v hold the same 8-bit float";
  }
  if (v.shape()[0] != k.shape()[0] || (!is_paged && k.shape()[0] != q.shape()[0]))
    return "their first axes must be equal";
  if (std::ranges::any_of(all.begin(), all.end() - 1, [&](const AnyTensor* input) {
        return out.buffer().overlaps(input->buffer());
      })) {
    return "the output must not overlap the others";
  }
  if (k.shape()[3] != q.shape()[3]) return "q and k must have the same head size";
  if (v.shape()[1] != k.shape()[1] || v.shape()[2] != k.shape()[2])
    return "k and v must have the same heads and positions";
  if (k.shape()[1] == 0 ? q.shape()[1] != 0 : q.shape()[1] % k.shape()[1] != 0)
    return "the heads of q must be a multiple of those of k";
  if (out.shape() != Dimensions{q.shape()[0], q.shape()[1], q.shape()[2], v.shape()[3]})
    return "the output must have the heads and positions of q, and the head size of v";
  return nullptr;
}

/// The most keys that a sequence may have.
std::uint64_t keys_of(const Checker& check, const AnyTensor& q, const AnyTensor& k,
                      const std::optional<AnyTensor>& page_table) {
  if (!page_table) return k.shape()[2];
  check.integers("the page table", *page_table);
  check.shape_but_for(1, "the page table", *page_table, {q.shape()[0], 1});
  if (k.shape()[0] == 0 && page_table->size() != 0)
    check.refuse("k is " + describe(k) + ", which has no page for the page table to name");
  return page_table->shape()[1] * k.shape()[2];
}

void check_options(const Checker& check, AttentionProblem& p) {
  AttentionOptions& options = p.options;
  for (const float factor : {p.scale, options.value_scale}) {
    if (!std::isfinite(factor))
      check.refuse("a scale is " + std::to_string(factor) + ", but must be finite");
  }
  const Dimensions pairs{p.batches, p.heads, p.queries, p.keys};
  if (options.mask) {
    if (!options.mask->element_type().is_bool()) {
      check.refuse("the mask is " + describe(*options.mask) +
                   ", but must hold Bool: pass an additive mask as the bias");
    }
    options.mask = check.broadcast("the mask", *options.mask, pairs);
  }
  if (options.bias) {
    check.floats("the bias", *options.bias);
    options.bias = check.broadcast("the bias", *options.bias, pairs);
  }
  for (const auto [name, lengths] : {Checker::Named{"key_lengths", options.key_lengths},
                                     {"query_lengths", options.query_lengths}}) {
    if (lengths == nullptr) continue;
    check.integers(name, *lengths);
    check.shape(name, *lengths, {p.batches});
  }
  if (options.log_sum_exp) {
    check.type("log_sum_exp", *options.log_sum_exp, type_of<F32>);
    check.shape("log_sum_exp", *options.log_sum_exp, {p.batches, p.heads, p.queries});
    if (p.value_size == 0) check.refuse("v is " + describe(p.v) + ", but log_sum_exp needs values");
  }
  check.apart({{"the output", p.out}, {"log_sum_exp", options.log_sum_exp}},
              {{"q", p.q},
               {"k", p.k},
               {"v", p.v},
               {"the mask", options.mask},
               {"the bias", options.bias},
               {"key_lengths", options.key_lengths},
               {"query_lengths", options.query_lengths},
               {"the page table", options.page_table}});
}

}  // namespace

AttentionProblem AttentionProblem::of(const Checker& check, const AnyTensor& q, const AnyTensor& k,
                                      const AnyTensor& v, const AnyTensor& out,
                                      const AttentionOptions& options) {
  if (const char* error = error_in(q, k, v, out, options.page_table.has_value())) {
    check.refuse("q is " + describe(q) + ", k is " + describe(k) + ", v is " + describe(v) +
                 " and the output is " + describe(out) + ", but " + error);
  }
  const std::uint64_t size = q.shape()[3];
  const float scale =
      options.scale.value_or(1 / std::sqrt(static_cast<float>(std::max<std::uint64_t>(size, 1))));
  AttentionProblem problem{.q = q,
                           .k = k,
                           .v = v,
                           .out = out,
                           .batches = q.shape()[0],
                           .heads = q.shape()[1],
                           .key_heads = k.shape()[1],
                           .queries = q.shape()[2],
                           .keys = keys_of(check, q, k, options.page_table),
                           .size = size,
                           .value_size = v.shape()[3],
                           .type = q.element_type(),
                           .causal = options.causal && q.shape()[2] > 1,
                           .scale = scale * options.key_scale,
                           .options = options,
                           .wants_all = !options.algorithm.empty()};
  check_options(check, problem);
  return problem;
}

unsigned AttentionProblem::features() const {
  unsigned bits = 0;
  for (const bool is_set :
       {has_narrow_cache(), options.page_table.has_value(), options.key_lengths.has_value(),
        options.bias.has_value(), options.mask || options.mask_function.function,
        static_cast<bool>(options.score_function), causal})
    bits = (2 * bits) + (is_set ? 1 : 0);
  return bits;
}

float AttentionProblem::binary_scale() const { return scale * std::numbers::log2e_v<float>; }

AttentionProblem AttentionProblem::with_realistic_lengths(const Stream& stream) const {
  AttentionProblem timed = *this;
  if (options.key_lengths)
    timed.options.key_lengths = realistic_counts(stream, *options.key_lengths, keys);
  if (options.query_lengths)
    timed.options.query_lengths = realistic_counts(stream, *options.query_lengths, queries);
  return timed;
}

Work AttentionProblem::work() const {
  const auto shorter = static_cast<double>(std::min(queries, keys));
  const auto all_keys = static_cast<double>(keys);
  const double pairs =
      causal ? shorter * (all_keys - ((shorter - 1) / 2)) : static_cast<double>(queries) * all_keys;
  return {.bytes = static_cast<double>(
              ((q.size() + out.size()) * type.bytes()) +
              (batches * key_heads * keys * (size + value_size) * k.element_type().bytes())),
          .operations = 2 * pairs * static_cast<double>(batches * heads * (size + value_size)),
          .element = type.element};
}

}  // namespace cubist::kernels
