// The part of Operations that carries a high word beside some values of a 32-bit Index.

#include "compiler/import/operations.hpp"
#include "compiler/import/units.hpp"
#include "cubist/lang/plane.hpp"

namespace cubist::ir {

using mlir::Value;
using trace::Op;
using trace::OpId;

DoubleWord Operations::read_both_words(OpId id) {
  const Value low = read(id);
  return {low, read_high_word(id)};
}

bool Operations::passes_product(OpId id) const {
  return products_.double_words.contains(id) && products_.reached.contains(id);
}

Value Operations::high_array_of(OpId place) {
  const OpId element = trace::whole_of(record_, place);
  if (record_[element].op != Op::element) return {};
  return high_arrays_.lookup(meanings_[operand(element, 0)].memory);
}

Value Operations::read_high_word(OpId id) {
  const Value zero = b_.constant(type_of(record_[id].type), 0);
  if (const Value array = high_array_of(id); array && is_in_memory(id)) {
    Address address = address_of(id);
    address.memory = array;
    return load(address, zero.getType());
  }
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
  if (high_array_of(target) || high_words_.contains(trace::whole_of(record_, target)))
    write_high_word(target, read_high_word(source));
}

void Operations::write_high_word(OpId target, Value high) {
  if (is_in_memory(target)) {
    Address address = address_of(target);
    address.memory = high_array_of(target);
    return store(address, high);
  }
  if (record_[target].op != Op::lane) return b_.set(high_words_[target].value, high);
  const Value before = read_high_word(operand(target, 0));
  const Value lane = get(meanings_[target].value);
  write_high_word(operand(target, 0), lanes_of(before.getType()) > 1
                                          ? b_.make<InsertOp>(high, before, lane)
                                          : b_.select(b_.compare(Builder::Predicate::eq, lane,
                                                                 b_.constant_like(lane, 0)),
                                                      high, before));
}

llvm::SmallVector<Value> Operations::read_bounds(OpId loop) {
  const std::span<const OpId> in = record_.operands(record_[loop]);
  if (!passes_product(loop))
    return llvm::map_to_vector(in, [&](OpId bound) { return read(bound); });
  const DoubleWord start = read_both_words(in[0]);
  const DoubleWord end = read_both_words(in[1]);
  const DoubleWord step = read_both_words(in[2]);
  wide_ranges_[loop] = {start, step};
  return {b_.word(0), DoubleWords(b_, has_int64_).count_trips(start, end, step), b_.word(1)};
}

void Operations::define_counter(OpId loop, Value counter) {
  if (!passes_product(loop)) return define(loop, counter);
  DoubleWords arithmetic(b_, has_int64_);
  const auto [start, step] = wide_ranges_.lookup(loop);
  const DoubleWord value =
      arithmetic.apply(Op::add, start, arithmetic.apply(Op::mul, arithmetic.extend(counter), step));
  define(loop, value.low, value.high);
}

DoubleWord Operations::exchange_both_words(OpId id) {
  const DoubleWord x = read_both_words(operand(id, 0));
  const auto exchange = [&](Value word) -> Value {
    if (record_[id].op == Op::assume_uniform) return b_.make<AssumeUniformOp>(word, Level::cube);
    return build_plane_exchange(b_, record_[id].op, word, read_subscript(operand(id, 1)));
  };
  return {exchange(x.low), exchange(x.high)};
}

/// A product does not split by words, so each unit collects the factors one by one.
DoubleWord Operations::multiply_both_words(OpId id) {
  using Predicate = Builder::Predicate;
  const DoubleWord x = read_both_words(operand(id, 0));
  const Value plane = b_.word(plane_size_of(b_.kernel()));
  const Value own =
      b_.make<mlir::arith::RemUIOp>(b_.make<PositionOp>(b_.getI32Type(), Coordinate::unit), plane);
  auto loop = b_.make<mlir::scf::ForOp>(
      b_.word(0), plane, b_.word(1),
      mlir::ValueRange{b_.constant_like(x.low, 1), b_.constant_like(x.low, 0)});
  const Builder::InsertionGuard position(b_);
  b_.setInsertionPointToStart(loop.getBody());
  const Value source = loop.getInductionVar();
  const auto fetch = [&](Value word) {
    return build_plane_exchange(b_, Op::plane_shuffle, word, source);
  };
  Value counts = b_.compare(Predicate::eq, fetch(own), source);  // an absent source gives `own`
  if (record_[id].op == Op::plane_scan) {
    const bool is_exclusive = record_[id].immediate >= cubist::detail::exclusive_scan;
    counts = b_.make<mlir::arith::AndIOp>(
        counts, b_.compare(is_exclusive ? Predicate::ult : Predicate::ule, source, own));
  }
  DoubleWords arithmetic(b_, has_int64_);
  const DoubleWord before{loop.getRegionIterArg(0), loop.getRegionIterArg(1)};
  const DoubleWord after = arithmetic.select(
      counts, arithmetic.apply(Op::mul, before, {fetch(x.low), fetch(x.high)}), before);
  b_.make<mlir::scf::YieldOp>(mlir::ValueRange{after.low, after.high});
  return {loop.getResult(0), loop.getResult(1)};
}

DoubleWord Operations::combine_both_words(OpId id) {
  using cubist::detail::Combine;
  const auto kind = static_cast<Combine>(record_[id].immediate % cubist::detail::exclusive_scan);
  const auto combine = [&](Value word) { return build_plane_combination(b_, record_[id], word); };
  if (kind == Combine::mul) return multiply_both_words(id);
  const DoubleWord x = read_both_words(operand(id, 0));
  const auto number = [&](std::uint64_t bits) { return b_.constant_like(x.low, bits); };
  if (kind != Combine::add) {  // the least or the greatest
    const Value high = combine(x.high);
    const Value leads = b_.compare(Builder::Predicate::eq, x.high, high);
    return {combine(b_.select(leads, x.low, number(kind == Combine::min ? 0xFFFF'FFFF : 0))), high};
  }
  // The sum of the low words' upper halves cannot wrap, and gives the carry.
  DoubleWords arithmetic(b_, has_int64_);
  const Value upper = combine(b_.make<mlir::arith::ShRUIOp>(x.low, number(16)));
  const Value lower = combine(b_.make<mlir::arith::AndIOp>(x.low, number(0xFFFF)));
  return arithmetic.apply(
      Op::add, arithmetic.apply(Op::shl, arithmetic.extend(upper), arithmetic.extend(number(16))),
      {lower, combine(x.high)});
}

bool Operations::import_double_word(OpId id) {
  if (!products_.double_words.contains(id)) return false;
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
  } else if (operation.op >= Op::eq && operation.op <= Op::ge) {
    const DoubleWord x = read_both_words(in[0]);
    define(id, arithmetic.compare(operation.op, x, read_both_words(in[1])));
    return true;
  } else if (trace::role_of(operation.op) == trace::Role::exchange && passes_product(in[0])) {
    const bool combines = operation.op == Op::plane_reduce || operation.op == Op::plane_scan;
    result = combines ? combine_both_words(id) : exchange_both_words(id);
  } else if (operation.op <= Op::shr || operation.op == Op::add_sat ||
             operation.op == Op::sub_sat) {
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
