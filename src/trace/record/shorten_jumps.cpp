#include "trace/record/shorten_jumps.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

namespace cubist::trace {
namespace {

using Jump = std::pair<Op, std::uint64_t>;

/// If both arms of the block's last branch end in the same jump, makes it one jump after the
/// branch. It then no longer seems to depend on the condition.
void hoist_common_jump(Record& record, std::vector<OpId>& ids) {
  if (ids.empty() || record[ids.back()].op != Op::branch) return;
  std::vector<OpId>& first = record.blocks[record[ids.back()].body];
  std::vector<OpId>& second = record.blocks[record[ids.back()].body + 1];
  if (first.empty() || second.empty()) return;
  const Operation& a = record[first.back()];
  const Operation& b = record[second.back()];
  if (!is_jump(a.op) || a.op != b.op || a.immediate != b.immediate) return;
  ids.push_back(first.back());
  first.pop_back();
  second.pop_back();
}

/// `at_end` holds the jumps that falling out of the block equals; `as_break` those that a break
/// out of an enclosing loop or scope equals.
void shorten_in(Record& record, BlockId block, std::set<Jump> at_end,
                const std::map<Jump, OpId>& as_break) {
  std::vector<OpId>& ids = record.blocks[block];
  if (!ids.empty() && is_jump(record[ids.back()].op)) {
    Operation& last = record.operations[ids.back()];
    const Jump jump{last.op, last.op == Op::return_from_kernel ? 0 : last.immediate};
    if (at_end.contains(jump)) {
      ids.pop_back();
    } else {
      at_end = {jump};
      if (const auto shorter = as_break.find(jump); shorter != as_break.end()) {
        last.op = Op::break_out;
        last.immediate = shorter->second;
      }
    }
  }
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    const Operation& operation = record[*id];
    if (is_jump(operation.op)) continue;
    if (operation.op == Op::loop || operation.op == Op::scope) {
      std::map<Jump, OpId> inner_breaks = as_break;
      for (const Jump& jump : at_end) inner_breaks[jump] = *id;
      if (operation.op == Op::loop) at_end.clear();
      at_end.emplace(operation.op == Op::loop ? Op::continue_loop : Op::break_out, *id);
      shorten_in(record, operation.body, at_end, inner_breaks);
    } else {
      for (unsigned arm = 0; arm < block_count(operation.op); ++arm) {
        shorten_in(record, operation.body + arm, at_end, as_break);
      }
    }
    at_end.clear();
  }
}

}  // namespace

void shorten_jumps(Record& record) {
  // A block is numbered after the one that holds it.
  for (std::vector<OpId>& ids : std::views::reverse(record.blocks)) hoist_common_jump(record, ids);
  shorten_in(record, Record::top, {{Op::return_from_kernel, 0}}, {});
}

}  // namespace cubist::trace
