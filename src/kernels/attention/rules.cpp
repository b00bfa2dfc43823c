#include "kernels/attention/rules.hpp"

#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/indices.hpp"

namespace cubist::kernels {
namespace {

Index length_of(const std::optional<Tensor<const Int>>& lengths, const Index& batch,
                const Index& most) {
  return lengths ? min(saturated((*lengths)[batch]), most) : most;
}

/// A unit for each page of each sequence.
void check_lengths_and_pages(AttentionRules rules, Index batches, Divisor pages_each) {
  start_early();
  const Index batch = absolute_pos() / pages_each;
  if_ (batch >= batches) return;
  const auto check = [&](const std::optional<Tensor<const Int>>& lengths, const Index& most,
                         const char* things) {
    if (!lengths) return;
    const Int length = (*lengths)[batch];
    device_assert(saturated(length) <= most,
                  "attention: sequence {} has {} {}, but the tensors have room for 0 to {}", batch,
                  length, things, most);
  };
  check(rules.key_lengths, rules.keys, "keys");
  check(rules.query_lengths, rules.queries, "queries");
  if (!rules.page_table) return;
  const PageTable& table = *rules.page_table;
  const Index slot = absolute_pos() % pages_each;
  if_ (slot * table.page_size.value() >= Sequence(rules, batch).keys) return;
  const Int page = table.pages[{batch, slot}];
  device_assert(saturated(page) < table.count,
                "attention: page_table[{}][{}] is {}, but the cache has {} pages", batch, slot,
                page, table.count);
}

}  // namespace

AttentionRules AttentionRules::of(const AttentionProblem& problem) {
  const AttentionOptions& options = problem.options;
  std::optional<PageTable> table;
  if (options.page_table)
    table.emplace(PageTable{*options.page_table, problem.k.shape()[2], problem.k.shape()[0]});
  return {.scale = problem.scale,
          .causal = problem.causal,
          .queries = problem.queries,
          .keys = problem.keys,
          .mask = options.mask ? std::optional(as_bits(*options.mask)) : std::nullopt,
          .mask_function = options.mask_function.function,
          .score_function = options.score_function,
          .bias = options.bias,
          .key_lengths = options.key_lengths,
          .query_lengths = options.query_lengths,
          .page_table = table,
          .value_scale =
              options.value_scale != 1 ? std::optional<F32>(options.value_scale) : std::nullopt,
          .log_sum_exp = options.log_sum_exp};
}

void check_sequences(const Stream& stream, const AttentionProblem& problem) {
  const AttentionOptions& options = problem.options;
  if (!options.key_lengths && !options.query_lengths && !options.page_table) return;
  const std::uint64_t pages =
      std::max<std::uint64_t>(options.page_table ? options.page_table->shape()[1] : 1, 1);
  launch<check_lengths_and_pages>(stream, cover(problem.batches * pages),
                                  AttentionRules::of(problem), problem.batches, pages);
}

Sequence::Sequence(const AttentionRules& given, const Index& number)
    : rules(given),
      batch(number),
      queries(length_of(given.query_lengths, number, given.queries)),
      keys(length_of(given.key_lengths, number, given.keys)) {}

Index Sequence::clamped_query(const Index& query) const {
  return min(query, rules.query_lengths ? sub_sat(queries, 1) : queries - 1);
}

Index Sequence::clamped_key(const Index& key) const { return min(key, sub_sat(keys, 1)); }

Index Sequence::end_of_keys(const Index& query) const {
  return rules.causal ? keys - min(queries - 1 - clamped_query(query), keys) : keys;
}

Index Sequence::first_query_of(const Index& key) const {
  return rules.causal ? sub_sat(queries, sub_sat(keys, key)) : Index(0);
}

Bool Sequence::sees_nothing(const Index& query) const {
  return (end_of_keys(query) == 0) | (query >= queries);
}

Bool Sequence::passes_masks(const Index& head, const Index& query, const Index& key) const {
  Bool passes = true;
  if (rules.mask) passes &= (*rules.mask)[{batch, head, query, key}] != 0;
  if (rules.mask_function)
    passes &= call_users_code([&] { return rules.mask_function(batch, head, query, key); });
  return passes;
}

Bool Sequence::allows(const Index& head, const Index& query, const Index& key) const {
  Bool passes = passes_masks(head, query, key);
  if (rules.bias)
    passes &= !(cast<F32>((*rules.bias)[{batch, head, query, key}]) <
                std::numeric_limits<float>::lowest());
  return passes;
}

F32 Sequence::changed(const F32& score, const Index& head, const Index& query,
                      const Index& key) const {
  F32 result = score;
  if (rules.score_function)
    result = call_users_code([&] { return rules.score_function(score, batch, head, query, key); });
  if (rules.bias) result += cast<F32>((*rules.bias)[{batch, head, query, key}]);
  return result;
}

Coordinates Sequence::place_of(const Index& key_head, const Index& key) const {
  if (!rules.page_table) return {batch, key_head, key};
  const auto& [pages, page_size, count] = *rules.page_table;
  const Index inside = min(key, rules.keys - 1);
  return {min(saturated(pages[{batch, inside / page_size}]), count - 1), key_head,
          inside % page_size};
}

TileSource Sequence::cache(const TiledTensor<const Number>& tensor, const Index& key_head,
                           Type type, int width) const {
  if (!rules.page_table && !rules.key_lengths && tensor.element_type() == type)
    return tensor.matrix({batch, key_head});
  return gathered_rows(tensor.tensor(), keys, type, width,
                       [this, key_head](const Index& key) { return place_of(key_head, key); });
}

F32 Sequence::or_zero(const F32& result, const Index& query) const {
  return rules.query_lengths ? select(query < queries, result, 0) : result;
}

void Sequence::store_log_sum_exp(const Index& head, const Index& query, const F32& value) const {
  if (!rules.log_sum_exp) return;
  if_ (query < rules.queries) {
    (*rules.log_sum_exp)[{batch, head, query}] =
        select(query < queries, value, -std::numeric_limits<float>::infinity());
  }
}

TileSource gathered_rows(const Tensor<const Number>& tensor, const Index& count, Type type,
                         int width, const std::function<Coordinates(const Index&)>& place_of) {
  const auto locate = [layout = tensor.layout(), place_of, width](const Index& row,
                                                                  const Index& column) {
    Coordinates at = place_of(row);
    at.emplace_back(0);
    return (layout.offset(at) / width) + column;
  };
  return {type,
          tensor.data().as<Vec<Number>>(tensor.element_type().with_width(width)),
          {count, tensor.shape(3) / width},
          locate};
}

int gather_width(const Target& target, const AnyTensor& a, const AnyTensor& b) {
  constexpr int widest = 32;  // a CPU's plane of words
  const int narrow = vector_bytes / static_cast<int>(a.element_type().bytes());
  if (!planes_are_registers(target)) return narrow;
  return std::min(aligned_width(a, widest), aligned_width(b, widest));
}

}  // namespace cubist::kernels
