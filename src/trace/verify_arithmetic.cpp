#include "trace/verify_arithmetic.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "cubist/error.hpp"
#include "trace/record/value_flow.hpp"
#include "trace/typing.hpp"

namespace cubist::trace {
namespace {

bool is_unsigned(Type type) { return type.is_integer() && !type.is_signed_integer(); }

bool is_ordering(Op op) { return op >= Op::lt && op <= Op::ge; }

bool share_a_line(const Operation& a, const Operation& b) {
  return a.where.line == b.where.line && a.where.file == b.where.file;
}

[[noreturn]] void refuse(const Operation& operation, const std::string& message) {
  throw Error(ErrorKind::invalid_kernel, to_string(operation.where) + ": " + message);
}

/// In the order of the record, so that the first mistake is the one reported.
std::set<OpId> with_hint(const Record& record, std::uint64_t wanted) {
  const OpIds found = find_operations(record, [&](const Operation& operation) {
    return is_lanewise(operation.op) && (operation.immediate & wanted) != 0;
  });
  return {found.begin(), found.end()};
}

class SignTests {
 public:
  explicit SignTests(const Record& record)
      : record_(record), conditions_(record, [](const Operation& operation) {
          const bool joins = operation.op == Op::bit_and || operation.op == Op::bit_or;
          return joins && operation.type.is_bool() ? 2U : 0U;
        }) {
    const ValueFlow arithmetic(record, [](const Operation& operation) {
      if (!is_unsigned(operation.type)) return 0U;
      if (operation.op <= Op::rem || operation.op == Op::min) return 2U;
      const Op op = operation.op;
      return op == Op::shl || op == Op::shr || op == Op::cast || op == Op::loop ? 1U : 0U;
    });
    maybe_negative_ = arithmetic.downstream(
        find_operations(record, [&](const Operation& operation) { return wraps(operation); }));
    for (OpId id = 0; id < record.operations.size(); ++id) {
      if (is_ordering(record[id].op) && is_unsigned(record[operand(id, 0)].type))
        orderings_.push_back(id);
      if (record[id].op == Op::branch || record[id].op == Op::select) choices_[operand(id, 0)] = id;
    }
  }

  void verify(OpId id) const {
    const Operation& test = record_[id];
    const OpId value = operand(id, tested_side(id));
    if (!maybe_negative_.contains(value) || has_upper_bound(id)) return;
    std::string effect = "max with 0 does nothing";
    if (test.op == Op::abs) effect = "abs does nothing";
    if (test.op == Op::lt || test.op == Op::gt) effect = "this comparison is always false";
    if (test.op == Op::le || test.op == Op::ge) effect = "this comparison is always true";
    refuse(test, record_[value].type.lane().name() +
                     " is unsigned and wraps to a large number below 0, so " + effect +
                     "\n  compute the value in a signed type, as in cast<I32>(i) - 1");
  }

 private:
  [[nodiscard]] OpId operand(OpId id, std::size_t k) const {
    return record_.operands(record_[id])[k];
  }
  [[nodiscard]] bool is_fixed(OpId id) const {
    return record_[id].op == Op::constant && !record_[id].assigned;
  }
  [[nodiscard]] bool is_zero(OpId id) const { return is_fixed(id) && record_[id].immediate == 0; }
  [[nodiscard]] std::size_t tested_side(OpId test) const {
    return record_[test].op != Op::abs && is_zero(operand(test, 0)) ? 1 : 0;
  }

  [[nodiscard]] bool wraps(const Operation& operation) const {
    if (!is_unsigned(operation.type)) return false;
    const std::span<const OpId> in = record_.operands(operation);
    return operation.op == Op::neg || (operation.op == Op::sub && !is_zero(in[1])) ||
           (operation.op == Op::cast && record_[in[0]].type.is_signed_integer());
  }

  /// Whether two values are written as the same expression.
  [[nodiscard]] bool are_alike(OpId a, OpId b, int depth = 8) const {
    if (a == b) return true;
    const Operation& first = record_[a];
    const Operation& second = record_[b];
    if (depth == 0 || first.assigned || second.assigned) return false;
    if (first.op == Op::copy) return are_alike(operand(a, 0), b, depth - 1);
    if (second.op == Op::copy) return are_alike(a, operand(b, 0), depth - 1);
    return first.op == second.op && first.type == second.type &&
           first.immediate == second.immediate &&
           std::ranges::equal(record_.operands(first), record_.operands(second),
                              [&](OpId x, OpId y) { return are_alike(x, y, depth - 1); });
  }

  [[nodiscard]] bool tests_below(OpId test, std::size_t side) const {
    return (record_[test].op == Op::lt || record_[test].op == Op::le) == (side == 0);
  }

  /// What is done or chosen when a test has one outcome.
  struct Outcome {
    std::vector<OpId> work;
    std::optional<OpId> jump;
  };
  /// Nothing, unless the test is the whole condition of a branch or a select.
  [[nodiscard]] std::optional<Outcome> outcome_of(OpId test, bool holds) const {
    const auto choice = choices_.find(test);
    if (choice == choices_.end()) return std::nullopt;
    const Operation& chooser = record_[choice->second];
    if (chooser.op == Op::select) return Outcome{{operand(choice->second, holds ? 1 : 2)}, {}};
    Outcome outcome{record_.blocks[chooser.body + (holds ? 0 : 1)], {}};
    if (!outcome.work.empty() && is_jump(record_[outcome.work.back()].op)) {
      outcome.jump = outcome.work.back();
      outcome.work.pop_back();
    }
    return outcome;
  }

  [[nodiscard]] bool differ(const Outcome& a, const Outcome& b) const {
    const auto alike = [&](OpId x, OpId y) { return are_alike(x, y); };
    return (a.jump && b.jump && !alike(*a.jump, *b.jump)) ||
           !std::ranges::equal(a.work, b.work, alike);
  }

  /// In `j >= 0 && j < n` the second test catches what has wrapped, so the condition is right. So
  /// are two steps, unless they treat the two ends differently, as a clamp does.
  [[nodiscard]] bool has_upper_bound(OpId test) const {
    if (!is_ordering(record_[test].op)) return false;
    const OpId value = operand(test, tested_side(test));
    const bool tests_negative = tests_below(test, tested_side(test));
    const OpIds same_condition = conditions_.upstream(conditions_.downstream({test}));
    const std::optional<Outcome> if_negative = outcome_of(test, tests_negative);
    return std::ranges::any_of(orderings_, [&](OpId id) {
      const std::size_t side = are_alike(operand(id, 0), value) ? 0 : 1;
      if (!are_alike(operand(id, side), value) || is_zero(operand(id, 1 - side))) return false;
      if (same_condition.contains(id)) return tests_below(id, side) != tests_negative;
      const std::optional<Outcome> if_large = outcome_of(id, !tests_below(id, side));
      return !if_negative || !if_large || !differ(*if_negative, *if_large);
    });
  }

  const Record& record_;
  ValueFlow conditions_;
  OpIds maybe_negative_;
  std::vector<OpId> orderings_;
  std::map<OpId, OpId> choices_;  ///< By their condition.
};

/// Operations that C++ would compute in the wider type of their host operand.
class NarrowedNumbers {
 public:
  explicit NarrowedNumbers(const Record& record)
      : record_(record), flow_(record, [](const Operation& operation) {
          if (operation.op <= Op::rem || operation.op == Op::bit_or) return 2U;
          return operation.op == Op::shl || operation.op == Op::shr || operation.op == Op::cast
                     ? 1U
                     : 0U;
        }) {}

  void verify(OpId id) const {
    const Operation& operation = record_[id];
    if (!loses_bits(id)) return;
    const bool is_signed = operation.type.is_signed_integer();
    const std::string narrow = " has the type of its " + operation.type.lane().name();
    if (operation.op == Op::shl)
      refuse(operation, "this shift" + narrow + " count, which is not promoted: cast that to " +
                            (is_signed ? "I32" : "U32") + " first");
    refuse(operation, (operation.op == Op::mul ? "the host's factor has 64 bits, but this product"
                                               : "the host's term has 64 bits, but this sum") +
                          narrow + " operand: cast that to " + (is_signed ? "I64" : "U64") +
                          " first");
  }

 private:
  static unsigned bits_of(const Operation& operation) {
    return bit_width(operation.type.element, 32);
  }
  static bool casts_to_64_bits(const Operation& use) {
    return use.op == Op::cast &&
           (use.type.element == Element::i64 || use.type.element == Element::u64);
  }

  /// The magnitude of the last operand that is a constant.
  [[nodiscard]] std::optional<std::uint64_t> constant_of(const Operation& operation) const {
    for (const OpId id : std::views::reverse(record_.operands(operation))) {
      if (record_[id].op != Op::constant || record_[id].assigned) continue;
      const std::uint64_t value = record_[id].immediate;
      const std::uint64_t negated = (std::uint64_t{1} << bits_of(operation)) - value;
      return operation.type.is_signed_integer() ? std::min(value, negated) : value;
    }
    return std::nullopt;
  }

  /// Whether the count is a constant below the width, or was masked or limited.
  [[nodiscard]] bool is_small_count(OpId id) const {
    const Operation& count = record_[id];
    if (count.assigned) return false;
    if (count.op == Op::copy || count.op == Op::splat || count.op == Op::cast)
      return is_small_count(record_.operands(count)[0]);
    if (count.op == Op::constant) return count.immediate < bits_of(count);
    if (count.op == Op::sub) return is_small_count(record_.operands(count)[0]);
    return count.op == Op::bit_and || count.op == Op::rem || count.op == Op::floor_mod ||
           count.op == Op::min || count.op == Op::shr;
  }

  [[nodiscard]] bool is_used_in_line(OpId id, const std::function<bool(OpId)>& matches) const {
    return std::ranges::any_of(flow_.downstream({id}), [&](OpId user) {
      return user > id && share_a_line(record_[user], record_[id]) && matches(user);
    });
  }

  /// A `size_t` is often a small counter, and C++ too narrows a result that it stores in a
  /// variable. So this takes only what is widened in its own line, or has a large host operand.
  [[nodiscard]] bool loses_bits(OpId id) const {
    const Operation& operation = record_[id];
    const unsigned bits = bits_of(operation);
    if (operation.op == Op::shl) {
      return !is_small_count(record_.operands(operation)[1]) && is_used_in_line(id, [&](OpId user) {
        return record_[user].op == Op::cast && bits_of(record_[user]) > bits;
      });
    }
    const std::uint64_t number = constant_of(operation).value_or(0);
    const auto widens = [&](OpId user) { return casts_to_64_bits(record_[user]); };
    if (number <= 1) {  // `1ul * a * b` and `(a + 0ull) << 40` change nothing but the type
      return is_used_in_line(id, [&](OpId user) {
        const Operation& use = record_[user];
        if (use.type != operation.type) return false;
        if (use.op == Op::shl && constant_of(use) >= bits) return true;
        return number == 1 && (use.op == Op::mul || use.op == Op::shl) &&
               is_used_in_line(user, widens);
      });
    }
    const bool is_large = number >> (bits / 2) != 0;
    const auto wants_high_bits = [&](OpId user) {
      const Operation& use = record_[user];
      const bool reads_them = use.op == Op::div || use.op == Op::rem || use.op == Op::shr ||
                              (use.op == Op::cast && use.type.is_float());
      return widens(user) || (is_large && reads_them);
    };
    if (is_used_in_line(id, wants_high_bits)) return true;
    // A hash wraps on purpose, but its multiplier is odd.
    return operation.op == Op::mul && is_large && number % 2 == 0 &&
           std::ranges::any_of(flow_.downstream({id}), [&](OpId user) {
             return widens(user) ||
                    (record_[user].op == Op::cast && record_[user].type.element == Element::f64);
           });
  }

  const Record& record_;
  ValueFlow flow_;
};

/// As a mask or a bound such a number may be infinite, but `0 * mask` is NaN. This follows the
/// record in order, since the `-1e9f` with which a search for a maximum starts is gone at its end.
class OverflowedNumbers {
 public:
  explicit OverflowedNumbers(const Record& record) : record_(record) {}

  void verify(BlockId block) {
    for (const OpId id : record_.blocks[block]) {
      const Operation& operation = record_[id];
      if (block_count(operation.op) == 0) follow(id);
      for (unsigned arm = 0; arm < block_count(operation.op); ++arm) {
        const OpIds changed = assigned_in(record_, operation.body + arm);
        for (const OpId variable : changed) held_.erase(variable);
        verify(operation.body + arm);
        for (const OpId variable : changed) held_.erase(variable);
      }
    }
  }

 private:
  struct Held {
    Location origin;
    bool is_masked_value = false;  ///< Selected or added, and not the number itself.
  };

  void pass(OpId from, OpId to, bool masks) {
    if (const auto held = held_.find(from); held != held_.end())
      held_[to] = {held->second.origin, masks || held->second.is_masked_value};
  }

  /// Whether the value is one for the whole launch, as the scale of masked scores is.
  [[nodiscard]] bool is_scale(OpId id, int depth = 8) const {
    const Operation& value = record_[id];
    const bool is_computed = is_lanewise(value.op) || value.op == Op::constant ||
                             value.op == Op::argument || value.op == Op::copy ||
                             value.op == Op::splat || value.op == Op::cast;
    return value.op == Op::size || (depth > 0 && is_computed && !value.assigned &&
                                    std::ranges::all_of(record_.operands(value), [&](OpId in) {
                                      return is_scale(in, depth - 1);
                                    }));
  }

  void follow(OpId id) {
    const Operation& operation = record_[id];
    const std::span<const OpId> in = record_.operands(operation);
    switch (operation.op) {
      case Op::copy:
        if (operation.immediate == overflowed_number) held_[id] = {operation.where};
        [[fallthrough]];
      case Op::splat:
      case Op::neg: return pass(in[0], id, false);
      case Op::add:
      case Op::sub:
      case Op::select:
        for (const OpId source : in.last(2)) pass(source, id, true);
        return;
      case Op::assign:
        if (in[0] != in[1]) held_.erase(whole_of(record_, in[0]));
        if (record_[in[0]].assigned) pass(in[1], in[0], false);
        return;
      case Op::mul:
      case Op::div:
      case Op::fma:
        for (const std::size_t k : {0, 1}) {
          const auto held = held_.find(in[k]);
          if (held == held_.end() || (held->second.is_masked_value && is_scale(in[1 - k])))
            continue;
          const Location origin = held->second.origin;
          refuse(operation, "this operand's host number, " +
                                (origin.file != nullptr ? "at " + to_string(origin)
                                                        : "an argument of the launch") +
                                ", overflows " + operation.type.lane().name() +
                                advise_wider_float(operation.type.element));
        }
        return;
      default: return;
    }
  }

  const Record& record_;
  std::map<OpId, Held> held_;
};

}  // namespace

void verify_arithmetic(const Record& record) {
  const auto has_overflowed = [](const Operation& operation) {
    return operation.op == Op::copy && operation.immediate == overflowed_number;
  };
  if (std::ranges::any_of(record.operations, has_overflowed))
    OverflowedNumbers(record).verify(Record::top);
  if (const std::set<OpId> tests = with_hint(record, hint::expects_sign); !tests.empty()) {
    const SignTests checker(record);
    for (const OpId test : tests) checker.verify(test);
  }
  if (const std::set<OpId> narrowed = with_hint(record, hint::narrows_host_number);
      !narrowed.empty()) {
    const NarrowedNumbers checker(record);
    for (const OpId id : narrowed) checker.verify(id);
  }
}

}  // namespace cubist::trace
