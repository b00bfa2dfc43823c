#include "trace/record/loop_exits.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "cubist/error.hpp"
#include "trace/record/value_flow.hpp"

namespace cubist::trace {
namespace {

std::optional<std::uint64_t> constant_of(const Record& record, OpId id) {
  while (record[id].op == Op::copy && !record[id].assigned) id = record.operands(record[id])[0];
  if (record[id].op != Op::constant || record[id].assigned) return std::nullopt;
  return record[id].immediate;
}

/// A condition that is the same whatever the kernel is given.
struct Certain {
  bool holds;
  std::string reason;  ///< Empty for a constant.
};

std::optional<Certain> certainty_of(const Record& record, OpId condition) {
  const Operation& test = record[condition];
  const std::span<const OpId> in = record.operands(test);
  if (test.assigned) return std::nullopt;
  if (test.op == Op::constant) return Certain{test.immediate != 0, {}};
  if (test.op == Op::copy || test.op == Op::bit_not) {
    std::optional<Certain> inner = certainty_of(record, in[0]);
    if (inner && test.op == Op::bit_not) inner->holds = !inner->holds;
    return inner;
  }
  if (test.op < Op::lt || test.op > Op::ge) return std::nullopt;
  const Type type = record[in[0]].type;
  if (!type.is_integer() || type.is_signed_integer()) return std::nullopt;
  const bool holds = test.op == Op::le || test.op == Op::ge;
  const std::size_t low = test.op == Op::ge || test.op == Op::lt ? 1 : 0;
  const std::string effect =
      std::string(", so this comparison is always ") + (holds ? "true" : "false");
  if (constant_of(record, in[low]) == 0) {
    return Certain{holds, type.name() + " is unsigned and wraps to a large number below 0" +
                              effect + "\n  count in a signed type, such as I32"};
  }
  const std::uint64_t largest =
      ~std::uint64_t{0} >> (64 - bit_width(type.element, record.signature.index_bits));
  if (constant_of(record, in[1 - low]) == largest) {
    return Certain{holds, type.name() + " wraps to 0 above " + std::to_string(largest) + effect +
                              "\n  count in a wider type"};
  }
  return std::nullopt;
}

/// Follows one iteration of an endless loop, to see whether it can be left and whether a later
/// iteration can take another path.
class Trip {
 public:
  Trip(const Record& record, OpId loop)
      : record_(record), loop_(loop), changing_(assigned_in(record, record[loop].body)) {
    follow(record[loop].body, false);
    const std::vector<OpId>& body = record.blocks[record[loop].body];
    can_repeat_ = can_repeat_ || body.empty() || !is_jump(record[body.back()].op);
  }

  [[nodiscard]] bool can_leave() const { return can_leave_; }
  [[nodiscard]] bool repeats_for_ever() const { return can_repeat_ && !can_leave_later_; }
  /// Why the exits that were recorded cannot be taken.
  [[nodiscard]] std::string obstacle() const {
    if (!obstacle_) {
      return "no break or return in it was recorded\n  leave it under a condition on device "
             "values: a host variable does not change from trip to trip";
    }
    if (!obstacle_->empty()) return *obstacle_;
    return "its condition is a constant\n  leave it under a condition on device values that it "
           "assigns";
  }

 private:
  [[nodiscard]] bool changes(OpId id) const {
    const auto changes_too = [&](OpId in) { return changes(in); };
    if (record_[id].op == Op::lane)
      return std::ranges::any_of(record_.operands(record_[id]), changes_too);
    return record_[id].op == Op::element || changing_.contains(id);
  }

  static bool depends_on_operands_alone(Op op) {
    return is_lanewise(op) || role_of(op) == Role::value || op == Op::size || op == Op::subslice ||
           op == Op::reinterpret;
  }

  [[nodiscard]] bool leaves(const Operation& jump) const {
    if (jump.op == Op::return_from_kernel) return true;
    return jump.immediate == loop_ ? jump.op == Op::break_out : !inner_.contains(jump.immediate);
  }

  [[nodiscard]] bool has_exit(BlockId block) const {
    return std::ranges::any_of(record_.blocks[block], [&](OpId id) {
      return is_jump(record_[id].op) && leaves(record_[id]);
    });
  }

  /// `varies` says that whether the block runs may differ between iterations.
  void follow(BlockId block, bool varies) {
    for (const OpId id : record_.blocks[block]) {
      if (can_leave_later_) return;
      const Operation& operation = record_[id];
      const std::span<const OpId> in = record_.operands(operation);
      varies = varies || rest_varies_;
      const bool differs =
          varies || std::ranges::any_of(in, [&](OpId from) { return changes(from); });
      if (is_jump(operation.op)) {
        can_leave_ = can_leave_ || leaves(operation);
        can_leave_later_ = leaves(operation) && varies;
        can_repeat_ =
            can_repeat_ || (operation.op == Op::continue_loop && operation.immediate == loop_);
        rest_varies_ = varies;
      } else if (operation.op == Op::branch) {
        const std::optional<Certain> certain = certainty_of(record_, in[0]);
        for (const unsigned arm : {0U, 1U}) {
          if (!certain || certain->holds == (arm == 0)) {
            follow(operation.body + arm, certain ? varies : differs);
          } else if (has_exit(operation.body + arm)) {
            obstacle_ = certain->reason;
          }
        }
      } else if (block_count(operation.op) > 0) {
        inner_.insert(id);
        follow(operation.body, differs || operation.op == Op::loop);
      } else if (operation.op == Op::assign || operation.op == Op::set_result) {
        if (differs) changing_.insert(whole_of(record_, in[0]));
      } else if (differs || !depends_on_operands_alone(operation.op)) {
        changing_.insert(id);
      } else {
        changing_.erase(id);  // a variable of the body starts anew in each iteration
      }
    }
  }

  const Record& record_;
  OpId loop_;
  OpIds changing_;
  OpIds inner_;               ///< The loops and scopes in the body.
  bool rest_varies_ = false;  ///< Whether a jump may skip what follows in some iterations only.
  bool can_repeat_ = false;
  bool can_leave_ = false;
  bool can_leave_later_ = false;
  std::optional<std::string> obstacle_;
};

/// A loop, and the block that holds it.
struct Stuck {
  BlockId block;
  OpId loop;
};

void find_stuck_loops(const Record& record, BlockId block, std::vector<Stuck>& found) {
  for (const OpId id : record.blocks[block]) {
    const Operation& operation = record[id];
    const std::optional<Certain> certain = operation.op == Op::branch
                                               ? certainty_of(record, record.operands(operation)[0])
                                               : std::nullopt;
    for (unsigned arm = 0; arm < block_count(operation.op); ++arm) {
      if (!certain || certain->holds == (arm == 0))
        find_stuck_loops(record, operation.body + arm, found);
    }
    if (operation.op != Op::loop || operation.operand_count != 0) continue;
    const Trip trip(record, id);
    if (!trip.can_leave()) {
      throw Error(
          ErrorKind::invalid_kernel,
          to_string(operation.where) + ": this device loop never ends, as " + trip.obstacle());
    }
    if (trip.repeats_for_ever()) found.push_back({block, id});
  }
}

void fail_second_trip(Record& record, Stuck stuck) {
  const auto add = [&](Op op, Type type, std::initializer_list<OpId> operands,
                       std::uint64_t immediate) {
    record.operations.push_back(
        {.op = op,
         .type = type,
         .first_operand = static_cast<std::uint32_t>(record.operand_pool.size()),
         .operand_count = static_cast<std::uint32_t>(operands.size()),
         .body = static_cast<BlockId>(record.blocks.size()),
         .immediate = immediate,
         .where = record[stuck.loop].where});
    record.operand_pool.insert(record.operand_pool.end(), operands);
    record.blocks.resize(record.blocks.size() + block_count(op));
    return static_cast<OpId>(record.operations.size() - 1);
  };
  const OpId is_first = add(Op::constant, {Element::boolean}, {}, 1);
  record.operations[is_first].assigned = true;
  std::vector<OpId>& outside = record.blocks[stuck.block];
  outside.insert(std::ranges::find(outside, stuck.loop), is_first);

  record.blobs.emplace_back(
      "this device loop never ends, as nothing that its exits depend on changes in it\n  assign "
      "its condition's variable in the body, as in ++k");
  const OpId no = add(Op::constant, {Element::boolean}, {}, 0);
  const OpId branch = add(Op::branch, {}, {is_first}, 0);
  const OpId note = add(Op::assign, {}, {is_first, no}, 0);
  const OpId failure = add(Op::assertion, {}, {no}, record.blobs.size() - 1);
  const OpId leave = add(Op::break_out, {}, {}, stuck.loop);
  record.blocks[record[branch].body + 1] = {failure, leave};
  std::vector<OpId>& body = record.blocks[record[stuck.loop].body];
  body.insert(body.begin(), {no, branch, note});
}

}  // namespace

void require_exits(Record& record) {
  std::vector<Stuck> loops;
  find_stuck_loops(record, Record::top, loops);
  for (const Stuck& loop : loops) fail_second_trip(record, loop);
}

}  // namespace cubist::trace
