#include "compiler/ir/builder.hpp"

#include "compiler/ir/evaluate.hpp"

namespace cubist::ir {

namespace arith = mlir::arith;

mlir::Value Builder::constant(mlir::Type type, std::uint64_t bits) {
  mlir::Value& known = constants_[{type, bits}];
  if (!known) known = make_at_entry<arith::ConstantOp>(constant_of(type, bits));
  return known;
}

mlir::Value Builder::constant(mlir::TypedAttr value) {
  const llvm::SmallVector<Bits> lanes = bits_of(value);
  if (llvm::all_equal(lanes)) return constant(value.getType(), lanes.front());
  return make_at_entry<arith::ConstantOp>(value);
}

mlir::Value Builder::compare(Predicate predicate, mlir::Value a, mlir::Value b) {
  return make<arith::CmpIOp>(predicate, a, b);
}

mlir::Value Builder::select(mlir::Value condition, mlir::Value yes, mlir::Value no) {
  return make<arith::SelectOp>(condition, yes, no);
}

mlir::Value Builder::invert(mlir::Value bits) {
  return make<arith::XOrIOp>(bits, constant_like(bits, ~std::uint64_t{0}));
}

mlir::Value Builder::resize(mlir::Value value, unsigned bits, bool is_signed) {
  const unsigned had = width_of(value);
  if (had == bits) return value;
  const mlir::Type type = with_lanes(getIntegerType(bits), lanes_of(value.getType()));
  if (had > bits) return make<arith::TruncIOp>(type, value);
  if (is_signed) return make<arith::ExtSIOp>(type, value);
  return make<arith::ExtUIOp>(type, value);
}

mlir::Value Builder::reinterpret(mlir::Value value, mlir::Type type) {
  if (value.getType() == type) return value;
  if (lanes_of(value.getType()) == lanes_of(type)) return make<arith::BitcastOp>(type, value);
  return make<RepackOp>(type, value);
}

mlir::Value Builder::lane_of(mlir::Value value, unsigned lane) {
  if (lanes_of(value.getType()) == 1) return value;
  return make<ExtractOp>(value, word(lane));
}

mlir::Value Builder::map_lanes(mlir::Value value,
                               llvm::function_ref<mlir::Value(mlir::Value)> function) {
  const unsigned lanes = lanes_of(value.getType());
  if (lanes == 1) return function(value);
  mlir::Value result = constant_like(value, 0);
  for (unsigned lane = 0; lane < lanes; ++lane) {
    const mlir::Value index = word(lane);
    result = make<InsertOp>(function(make<ExtractOp>(value, index)), result, index);
  }
  return result;
}

mlir::Value Builder::combine(Combiner kind, mlir::Value a, mlir::Value b) {
  if (!a.getType().isInteger()) {
    switch (kind) {
      case Combiner::add: return make<arith::AddFOp>(a, b);
      case Combiner::mul: return make<arith::MulFOp>(a, b);
      case Combiner::minimum: return make<arith::MinimumFOp>(a, b);
      case Combiner::maximum: return make<arith::MaximumFOp>(a, b);
      default: break;
    }
  }
  switch (kind) {
    case Combiner::add: return make<arith::AddIOp>(a, b);
    case Combiner::mul: return make<arith::MulIOp>(a, b);
    case Combiner::minimum: return make<arith::MinSIOp>(a, b);
    case Combiner::maximum: return make<arith::MaxSIOp>(a, b);
    case Combiner::umin: return make<arith::MinUIOp>(a, b);
    case Combiner::umax: return make<arith::MaxUIOp>(a, b);
    case Combiner::bit_and: return make<arith::AndIOp>(a, b);
    case Combiner::bit_or: return make<arith::OrIOp>(a, b);
    case Combiner::bit_xor: return make<arith::XOrIOp>(a, b);
    case Combiner::exchange:
    case Combiner::store: return b;
    case Combiner::load: return a;
  }
  return {};
}

CallOp Builder::call(Function function, mlir::ValueRange inputs) {
  return make<CallOp>(function.getResultTypes(), function.getName(), inputs,
                      llvm::none_of(inputs.getTypes(), llvm::IsaPred<MemoryType>));
}

mlir::Value Builder::append_argument(mlir::Type type) {
  // This fails only for a kind of function whose type cannot change.
  static_cast<void>(kernel_.insertArgument(kernel_.getNumArguments(), type, {}, kernel_.getLoc()));
  return kernel_.getArguments().back();
}

mlir::Value Builder::variable(mlir::Type type) {
  return make<LocalOp>(MemoryType::get(getContext(), Space::local), 1, type);
}

mlir::Value Builder::get(mlir::Value variable) {
  return make<LoadOp>(variable.getDefiningOp<LocalOp>().getElement(), variable, word(0),
                      boolean(true));
}

void Builder::set(mlir::Value variable, mlir::Value value) {
  make<StoreOp>(variable, word(0), boolean(true), value);
}

void Builder::branch(mlir::Value condition, llvm::function_ref<void()> yes,
                     llvm::function_ref<void()> no) {
  auto op = make<mlir::scf::IfOp>(condition, static_cast<bool>(no));
  const InsertionGuard guard(*this);
  setInsertionPoint(op.thenYield());
  yes();
  if (!no) return;
  setInsertionPoint(op.elseYield());
  no();
}

}  // namespace cubist::ir
