#include "kernels/matmul/cluster_sums.hpp"

namespace cubist::kernels {
namespace {

constexpr int run = 4;  // the sums in a remote load

/// The tile as the output has it.
struct Block {
  explicit Block(const WarpgroupPlan& plan)
      : rows(plan.transposes ? plan.columns : plan.rows),
        columns(plan.transposes ? plan.rows : plan.columns),
        stride(columns + (plan.transposes ? 4 : 8)) {}

  int rows;
  int columns;
  int stride;  ///< Such that a plane's stores from wgmma's layout meet in no bank.
};

}  // namespace

ClusterSums::ClusterSums(const WarpgroupPlan& plan, Type sum)
    : plan_(plan),
      cluster_(plan.parts),
      sums_(shared<Number>(sum, bytes_for(plan) / sum.bytes())) {}

int ClusterSums::bytes_for(const WarpgroupPlan& plan) {
  const Block block(plan);
  return block.rows * block.stride * static_cast<int>(sizeof(float));
}

void ClusterSums::put(const WarpgroupMatrix<Number>& sums, const Index& first_row) const {
  const int stride = Block(plan_).stride;
  const auto pairs = sums_.as<Vec<Number>>(sums.piece_type());
  for (int k = 0; k < sums.size(); ++k) {
    const Index row = first_row + sums.row(k);
    if (!plan_.transposes) {
      pairs[(row * (stride / 2)) + (sums.column(k) / 2)] = sums[k];
      continue;
    }
    for (int lane = 0; lane < 2; ++lane)
      sums_[((sums.column(k) + lane) * stride) + row] = sums[k][lane];
  }
}

void ClusterSums::reduce(const MatmulOutput& output, const Index& batch, const Index& row,
                         const Index& column) const {
  const Block block(plan_);
  const int across = block.columns / run;
  const int count = block.rows * across;
  const int share = static_cast<int>(divide_up(count, plan_.parts));
  const auto runs = sums_.as<Vec<Number>>(sums_.element_type().with_width(run));
  const Index end = min((cluster_.rank() + 1) * share, count);
  const auto own = [&](int first) { return (cluster_.rank() * share) + unit_pos() + first; };

  cluster_.sync();
  std::vector<Vec<Number>> totals;
  for (int first = 0; first < share; first += plan_.units()) {
    const Index place = min(own(first), end - 1);
    const Index at = (place / across * (block.stride / run)) + (place % across);
    Vec<Number>& total = totals.emplace_back(cluster_.load(runs[at], 0));
    for (int rank = 1; rank < plan_.parts; ++rank) total += cluster_.load(runs[at], rank);
  }
  for (int k = 0; std::cmp_less(k, totals.size()); ++k) {
    const Index place = own(k * plan_.units());
    if_ (place < end) {
      output.store(totals[k], batch, (plan_.transposes ? column : row) + (place / across),
                   (plan_.transposes ? row : column) + (place % across * run));
    }
  }
  cluster_.sync();  // no cube may end while another reads its sums
}

}  // namespace cubist::kernels
