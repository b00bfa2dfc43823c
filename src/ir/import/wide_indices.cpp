// The part of Operations that carries a high word beside some values of a 32-bit Index.

#include "ir/import/operations.hpp"

namespace cubist::ir {

using mlir::Value;
using trace::Op;
using trace::OpId;

DoubleWord Operations::read_both_words(OpId id) {
  const Value low = read(id);
  return {low, read_high_word(id)};
}

Value Operations::read_high_word(OpId id) {
  const Value zero = b_.constant(type_of(record_[id].type), 0);
  if (record_[id].op != Op::lane) {
    const Slot high = high_words_.lookup(id);
    return high.value ? get(high) : zero;
  }
  const Value vector = read_high_word(operand(id, 0));
  const Value lane = get(meanings_[id].value);
  if (lanes_of(vector.getType()) > 1) return b_.make<ExtractOp>(vector, lane);
  return b_.select(b_.compare(Builder::Predicate::eq, lane, b_.constant_like(lane, 0)), vector,
                   zero);
}

void Operations::assign_high_word(OpId target, OpId source) {
  const bool is_lane = record_[target].op == Op::lane;
  const Slot slot = high_words_.lookup(is_lane ? operand(target, 0) : target);
  if (!slot.value) return;
  Value high = read_high_word(source);
  if (is_lane) {
    const Value before = get(slot);
    const Value lane = get(meanings_[target].value);
    high = lanes_of(before.getType()) > 1
               ? b_.make<InsertOp>(high, before, lane)
               : b_.select(b_.compare(Builder::Predicate::eq, lane, b_.constant_like(lane, 0)),
                           high, before);
  }
  b_.set(slot.value, high);
}

bool Operations::import_double_word(OpId id) {
  if (!double_words_.contains(id)) return false;
  const trace::Operation& operation = record_[id];
  const std::span<const OpId> in = record_.operands(operation);
  DoubleWords arithmetic(b_, has_int64_);
  DoubleWord result;
  if (operation.op == Op::cast) {
    const Element from = record_[in[0]].type.element;
    if (operation.type.element != Element::index) {
      define(id, arithmetic.convert_to(read_both_words(in[0]), operation.type.element));
      return true;
    }
    result = from == Element::index ? read_both_words(in[0])
                                    : arithmetic.convert_from(read(in[0]), from);
  } else if (operation.op == Op::copy) {
    result = read_both_words(in[0]);
  } else if (operation.op == Op::splat) {
    const auto [low, high] = read_both_words(in[0]);
    const mlir::Type type = type_of(operation.type);
    result = {b_.make<SplatOp>(type, low), b_.createOrFold<SplatOp>(type, high)};
  } else if (operation.op == Op::select) {
    const Value condition = read(in[0]);
    const DoubleWord yes = read_both_words(in[1]);
    result = arithmetic.select(condition, yes, read_both_words(in[2]));
  } else if (operation.op == Op::result) {
    const Result& scope = results_[{in[0], operation.immediate}];
    result = {b_.get(scope.variable), b_.get(scope.high_word)};
  } else if (operation.op <= Op::shr) {
    const DoubleWord x = read_both_words(in[0]);
    const DoubleWord y = in.size() > 1 ? read_both_words(in[1]) : x;
    result = arithmetic.apply(operation.op, x, y, in.size() > 2 ? read(in[2]) : nullptr);
  } else {
    return false;
  }
  define(id, result.low, result.high);
  return true;
}

}  // namespace cubist::ir
