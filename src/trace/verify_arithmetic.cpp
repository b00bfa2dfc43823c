#include "trace/verify_arithmetic.hpp"

#include <algorithm>
#include <set>
#include <string>

#include "cubist/error.hpp"
#include "trace/typing.hpp"
#include "trace/value_flow.hpp"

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
    return operation.op < Op::constant && (operation.immediate & wanted) != 0;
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
  }

  void verify(OpId id) const {
    const Operation& test = record_[id];
    const OpId value = operand(id, tested_side(id));
    if (!maybe_negative_.contains(value) || also_has_other_bounds(id) || has_upper_bound(id))
      return;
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

  /// Whether the 0 is one turn of a host loop, as in `left >= 4 * k`.
  [[nodiscard]] bool also_has_other_bounds(OpId test) const {
    if (record_[test].op == Op::abs) return false;
    const std::size_t side = tested_side(test);
    return std::ranges::any_of(record_.operations, [&](const Operation& other) {
      if (other.op != record_[test].op || !share_a_line(other, record_[test])) return false;
      const std::span<const OpId> in = record_.operands(other);
      return is_fixed(in[1 - side]) && !is_zero(in[1 - side]) &&
             are_alike(in[side], operand(test, side));
    });
  }

  /// In `j >= 0 && j < n` the second test catches what has wrapped, so the condition is right.
  [[nodiscard]] bool has_upper_bound(OpId test) const {
    if (!is_ordering(record_[test].op)) return false;
    const OpId value = operand(test, tested_side(test));
    const auto tests_below = [&](OpId id, std::size_t side) {
      return (record_[id].op == Op::lt || record_[id].op == Op::le) == (side == 0);
    };
    return std::ranges::any_of(conditions_.upstream(conditions_.downstream({test})), [&](OpId id) {
      if (!is_ordering(record_[id].op)) return false;
      const std::size_t side = are_alike(operand(id, 0), value) ? 0 : 1;
      return are_alike(operand(id, side), value) && !is_zero(operand(id, 1 - side)) &&
             tests_below(id, side) != tests_below(test, tested_side(test));
    });
  }

  const Record& record_;
  ValueFlow conditions_;
  OpIds maybe_negative_;
};

/// A `size_t` is often a small counter, and C++ too narrows a product that it stores in a variable.
/// So this takes only a product that is widened in its own line, or has a large factor.
void verify_factor(const Record& record, const ValueFlow& flow, OpId id) {
  const Operation& product = record[id];
  const unsigned bits = bit_width(product.type.element, 32);
  const bool is_large = std::ranges::any_of(record.operands(product), [&](OpId factor) {
    const std::uint64_t value = record[factor].immediate;
    const std::uint64_t negated = (std::uint64_t{1} << bits) - value;
    return record[factor].op == Op::constant &&
           (product.type.is_signed_integer() ? std::min(value, negated) : value) >> (bits / 2) != 0;
  });
  for (const OpId user : flow.downstream({id})) {
    const Operation& use = record[user];
    const bool is_cast = use.op == Op::cast;
    const bool widens =
        is_cast && (use.type.element == Element::i64 || use.type.element == Element::u64);
    const bool reads_high_bits = use.op == Op::div || use.op == Op::rem || use.op == Op::shr ||
                                 (is_cast && use.type.is_float());
    if (user <= id || !share_a_line(use, product) || !(widens || (is_large && reads_high_bits)))
      continue;
    refuse(product, "the host's factor has 64 bits, but this product has the type of its " +
                        product.type.lane().name() + " operand: cast that to " +
                        (product.type.is_signed_integer() ? "I64" : "U64") + " first");
  }
}

/// As a mask or a bound it may be infinite, but `0 * mask` is NaN.
void verify_not_overflowed(const Record& record, const Operation& product) {
  for (OpId factor : record.operands(product).first(2)) {
    for (; record[factor].op == Op::copy && !record[factor].assigned;
         factor = record.operands(record[factor])[0]) {
      if (record[factor].immediate != overflowed_number) continue;
      refuse(product, "this operand's host number, at " + to_string(record[factor].where) +
                          ", overflows " + product.type.lane().name() +
                          advise_wider_float(product.type.element));
    }
  }
}

}  // namespace

void verify_arithmetic(const Record& record) {
  for (const Operation& operation : record.operations) {
    if (operation.op == Op::mul || operation.op == Op::div || operation.op == Op::fma)
      verify_not_overflowed(record, operation);
  }
  if (const std::set<OpId> tests = with_hint(record, hint::expects_sign); !tests.empty()) {
    const SignTests checker(record);
    for (const OpId test : tests) checker.verify(test);
  }
  if (const std::set<OpId> products = with_hint(record, hint::narrows_factor); !products.empty()) {
    const ValueFlow flow(record, [&](const Operation& operation) {
      if (operation.op <= Op::rem) return 2U;
      return operation.op == Op::shr || operation.op == Op::cast ? 1U : 0U;
    });
    for (const OpId product : products) verify_factor(record, flow, product);
  }
}

}  // namespace cubist::trace
