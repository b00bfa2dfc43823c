#pragma once

// matmul and attention on the shapes of real models, beside a peer, with the geometric mean and the
// worst of the ratios.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "attention_case.hpp"
#include "matmul_case.hpp"
#include "timing.hpp"

namespace cubist::bench {

struct ModelSuite {
  std::string name;
  Element element;
  double mean_target;
  double least_target;
  bool has_bias = false;
  /// Takes only the first shape, by the fastest algorithm that an Ampere GPU has too.
  bool as_ampere = false;
};

/// Times our work, which is only queued, beside the peer's on one case.
using Race = std::function<Fastest(const std::function<void()>& ours, bool is_sweep)>;

/// `race_for` checks the peer's result, or throws `Skipped`.
std::vector<Row> time_products(
    const Device& device, const ModelSuite& suite,
    const std::function<Race(const MatmulCase&, const Product&)>& race_for);
std::vector<Row> time_attentions(const Device& device, const ModelSuite& suite,
                                 const std::function<Race(const AttentionCase&)>& race_for);

}  // namespace cubist::bench
