#include "compiler/shader/wgsl/rows.hpp"

#include <llvm/ADT/DenseSet.h>

#include "compiler/ir/evaluate.hpp"

namespace cubist::wgsl {
namespace {

namespace arith = mlir::arith;

/// Above any shared array's count, and so low that no sum of terms below it can wrap.
constexpr std::uint64_t largest_term = 1 << 20;
/// An index then has at most 1,024 terms.
constexpr int max_depth = 10;

void add_term(LinearIndex& sum, mlir::Value value, std::uint64_t factor) {
  const auto known = std::ranges::find(sum.terms, value, &LinearIndex::Term::value);
  if (known == sum.terms.end()) return sum.terms.push_back({value, factor});
  known->factor += factor;
}

llvm::hash_code hash_of(const LinearIndex& index) {
  llvm::hash_code hash = llvm::hash_value(index.constant);
  for (const auto& [value, factor] : index.terms) hash = llvm::hash_combine(hash, value, factor);
  return hash;
}

}  // namespace

bool RowSplitter::add(LinearIndex& sum, mlir::Value value, std::uint64_t factor, int depth) const {
  if (factor == 0 || factor > largest_term) return false;
  if (const std::optional<std::uint64_t> constant = ir::constant_integer(value)) {
    sum.constant += *constant * factor;
    return sum.constant <= largest_term;
  }
  mlir::Operation* op = depth < max_depth ? value.getDefiningOp() : nullptr;
  if (llvm::isa_and_present<arith::AddIOp>(op)) {
    return add(sum, op->getOperand(0), factor, depth + 1) &&
           add(sum, op->getOperand(1), factor, depth + 1);
  }
  if (llvm::isa_and_present<arith::MulIOp>(op)) {
    if (const std::optional<std::uint64_t> times = ir::constant_integer(op->getOperand(1)))
      return add(sum, op->getOperand(0), factor * *times, depth + 1);
  }
  if (llvm::isa_and_present<arith::DivUIOp>(op) && add_quotient(sum, op, factor, depth))
    return sum.constant <= largest_term;
  add_term(sum, value, factor);
  return bounds_.lookup_or(value, UINT32_MAX) * factor <= largest_term;
}

// A view of wider elements divides an index whose terms are all multiples of the width.
bool RowSplitter::add_quotient(LinearIndex& sum, mlir::Operation* division, std::uint64_t factor,
                               int depth) const {
  const std::uint64_t divisor = ir::constant_integer(division->getOperand(1)).value_or(0);
  LinearIndex dividend;
  if (divisor == 0 || !add(dividend, division->getOperand(0), 1, depth + 1) ||
      llvm::any_of(dividend.terms, [&](LinearIndex::Term term) {
        return term.factor % divisor != 0 ||
               bounds_.at(term.value) * term.factor * factor > largest_term;
      }))
    return false;
  for (const auto& [value, times] : dividend.terms) add_term(sum, value, times / divisor * factor);
  sum.constant += dividend.constant / divisor * factor;
  return true;
}

std::optional<LinearIndex> RowSplitter::linear(mlir::Value index) const {
  LinearIndex sum;
  return index.getType().isInteger(32) && add(sum, index, 1, 0) ? std::optional(sum) : std::nullopt;
}

std::optional<RowAndColumn> RowSplitter::split(const LinearIndex& index, std::uint64_t length,
                                               std::uint64_t count) const {
  RowAndColumn place{{{}, index.constant / length}, {{}, index.constant % length}};
  std::uint64_t last_column = place.column.constant;
  for (const auto& [value, factor] : index.terms) {
    if (factor % length == 0) {
      place.row.terms.push_back({value, factor / length});
    } else {
      place.column.terms.push_back({value, factor});
      last_column += bounds_.at(value) * factor;
    }
  }
  return last_column < length && index.constant < count ? std::optional(place) : std::nullopt;
}

std::optional<RowAndColumn> RowSplitter::split(mlir::Value index, std::uint64_t length,
                                               std::uint64_t count) const {
  const std::optional<LinearIndex> sum = linear(index);
  return sum ? split(*sum, length, count) : std::nullopt;
}

std::uint64_t RowSplitter::best_length(mlir::Value memory, std::uint64_t count) const {
  // In instructions.
  constexpr std::size_t clamp = 3;
  constexpr std::size_t division = (2 * clamp) + 1;
  llvm::DenseSet<mlir::Value> seen;
  std::vector<std::optional<LinearIndex>> indices;
  for (mlir::Operation* user : memory.getUsers()) {
    auto access = llvm::dyn_cast<ir::Access>(user);
    if (access && !ir::constant_integer(access.getIndex()) && seen.insert(access.getIndex()).second)
      indices.push_back(linear(access.getIndex()));
  }
  std::uint64_t best = 0;
  std::size_t least = clamp * indices.size() * 5 / 6;
  for (std::uint64_t length = 2; length < count; ++length) {
    if (count % length != 0) continue;
    llvm::DenseSet<llvm::hash_code> clamped;
    std::size_t cost = 0;
    for (const std::optional<LinearIndex>& index : indices) {
      const std::optional<RowAndColumn> place = index ? split(*index, length, count) : std::nullopt;
      if (!place) {
        cost += division;
        continue;
      }
      for (const LinearIndex* part : {&place->row, &place->column})
        cost += !part->terms.empty() && clamped.insert(hash_of(*part)).second ? clamp : 0;
      cost += !place->row.terms.empty() && !place->column.terms.empty() ? 1 : 0;
    }
    if (cost < least) std::tie(best, least) = std::pair(length, cost);
  }
  return best;
}

}  // namespace cubist::wgsl
