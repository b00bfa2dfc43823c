#include "compiler/import/operations.hpp"

#include "compiler/import/arithmetic.hpp"
#include "compiler/import/audits.hpp"
#include "compiler/import/units.hpp"
#include "compiler/ir/location.hpp"

namespace cubist::ir {

using mlir::Value;
using trace::Op;
using trace::OpId;

Operations::Operations(Builder& builder, const trace::Record& record, mlir::ValueRange arguments,
                       const Target* target)
    : b_(builder),
      record_(record),
      arguments_(arguments),
      is_routine_(target == nullptr),
      features_(is_routine_ ? Features{} : target->features),
      has_int64_(!is_routine_ && target->supports.int64),
      products_(trace::find_index_products(record)),
      meanings_(record.operations.size()) {
  for (const trace::Operation& operation : record.operations) {
    if (operation.op != Op::set_result) continue;
    results_[{record.operands(operation)[0], operation.immediate}].type = operation.type;
  }
  for (const OpId id : products_.double_words) {
    if (record[id].op == Op::result)
      results_[{operand(id, 0), record[id].immediate}].is_double_word = true;
  }
  if (!products_.double_words.empty())
    b_.kernel()->setAttr(double_words_attribute, b_.getUnitAttr());
}

mlir::Type Operations::type_of(Type type) {
  return to_ir(b_.getContext(), type, record_.signature.index_bits);
}

void Operations::locate(OpId id, llvm::StringRef name) {
  if (!is_routine_) b_.setLoc(to_ir(b_.getContext(), record_[id].where, name));
}

void Operations::fail(OpId id, const std::string& message) const {
  throw Error(ErrorKind::invalid_kernel, trace::to_string(record_[id].where) + ": " + message);
}

Value Operations::declare(mlir::Type type) {
  const Builder::InsertionGuard position(b_);
  if (guard_ != nullptr) b_.setInsertionPoint(guard_);
  return b_.variable(type);
}

Operations::Slot Operations::keep(Value value, bool is_assigned) {
  const bool is_visible_later =
      guard_ == nullptr || !guard_->isAncestor(value.getParentBlock()->getParentOp());
  if (!is_assigned && is_visible_later) return {value, false};
  const Value variable = declare(value.getType());
  b_.set(variable, value);
  return {variable, true};
}

void Operations::define(OpId id, Value value, Value high_word) {
  meanings_[id].value = keep(value, record_[id].assigned);
  if (record_[id].type.element != Element::index || !products_.double_words.contains(id)) return;
  const Slot high = keep(high_word ? high_word : b_.constant_like(value, 0), record_[id].assigned);
  high_words_[id] = high;
}

void Operations::declare_results(OpId scope) {
  for (auto result = results_.lower_bound({scope, 0});
       result != results_.end() && result->first.first == scope; ++result) {
    Result& held = result->second;
    held.variable = declare(type_of(held.type));
    if (held.is_double_word) held.high_word = declare(type_of(held.type));
  }
}

Value Operations::read(OpId id) {
  const Op op = record_[id].op;
  return op == Op::element || op == Op::lane ? read_place(id) : get(meanings_[id].value);
}

void Operations::import(OpId id) {
  const trace::Operation& operation = record_[id];
  locate(id, operation.op == Op::position ? position_name(operation.immediate) : "");
  if (import_plane_matrix(id) || import_memory(id) || import_async(id) || import_double_word(id) ||
      import_simd_product(id)) {
    return;
  }
  switch (operation.op) {
    case Op::assign:
      assign_high_word(operand(id, 0), operand(id, 1));
      return write(operand(id, 0), read(operand(id, 1)));
    case Op::set_result: {
      const Result& result = results_[{operand(id, 0), operation.immediate}];
      if (result.is_double_word) b_.set(result.high_word, read_high_word(operand(id, 1)));
      return b_.set(result.variable, read(operand(id, 1)));
    }
    case Op::output: output_ = read(operand(id, 0)); return;
    case Op::barrier: b_.make<BarrierOp>(static_cast<BarrierKind>(operation.immediate)); return;
    case Op::print:
    case Op::assertion:
    case Op::comment: return import_text(id);
    default: return define(id, compute(id));
  }
}

Value Operations::compute(OpId id) {
  const trace::Operation& operation = record_[id];
  const mlir::Type type = type_of(operation.type);
  switch (operation.op) {
    case Op::constant: return b_.constant(type, operation.immediate);
    case Op::argument: return arguments_[operation.immediate];
    case Op::position: return build_position(b_, record_.signature, operation.immediate);
    case Op::result: return b_.get(results_[{operand(id, 0), operation.immediate}].variable);
    case Op::size: return get(meanings_[operand(id, 0)].length);
    case Op::atomic:
    case Op::compare_exchange: return import_atomic(id);
    case Op::plane_shuffle:
    case Op::plane_broadcast: {
      const Value value = read(operand(id, 0));
      return build_plane_exchange(b_, operation.op, value, read_subscript(operand(id, 1)));
    }
    default: break;
  }
  const auto in =
      llvm::map_to_vector(record_.operands(operation), [&](OpId from) { return read(from); });
  const Element element = record_[operand(id, 0)].type.element;
  const auto audited = [&](Value result) {
    return record_.signature.is_audited ? audit(b_, operation, element, in, result) : result;
  };
  if ((operation.op == Op::div || operation.op == Op::rem) && in.size() == 3) return in[2];
  switch (operation.op) {
    case Op::copy: return in[0];
    case Op::splat: return b_.make<SplatOp>(type, in[0]);
    case Op::select: return b_.select(in[0], in[1], in[2]);
    case Op::cast: return build_cast(b_, in[0], element, operation.type.element);
    case Op::bit_cast: return b_.reinterpret(in[0], type);
    case Op::assume_uniform: return b_.make<AssumeUniformOp>(in[0], Level::cube);
    case Op::plane_ballot: return b_.make<BallotOp>(in[0]);
    case Op::plane_reduce:
    case Op::plane_scan: return audited(build_plane_combination(b_, operation, in[0]));
    default: return audited(build_lanewise(b_, operation.op, element, operation.relaxations, in));
  }
}

void Operations::import_text(OpId id) {
  const trace::Operation& operation = record_[id];
  const std::string& text = record_.blobs[operation.immediate];
  if (operation.op == Op::comment) {
    b_.make<CommentOp>(text);
    return;
  }
  const bool fails = operation.op == Op::assertion;
  const auto print = [&] {
    llvm::SmallVector<Value> values;
    llvm::SmallVector<mlir::Attribute> elements;
    for (const OpId printed : record_.operands(operation).subspan(fails ? 1 : 0)) {
      values.push_back(read(printed));
      elements.push_back(b_.getStringAttr(record_[printed].type.lane().name()));
    }
    b_.make<PrintOp>(text, values, b_.getArrayAttr(elements), fails);
  };
  fails ? b_.branch(b_.invert(read(operand(id, 0))), print) : print();
}

}  // namespace cubist::ir
