#include "compiler/shader/spirv/writer.hpp"

#include <bit>

#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/location.hpp"
#include "cubist/error.hpp"

namespace cubist::spirv {

using enum spv::Op;

Writer::Writer(ir::Kernel kernel, const Profile& profile)
    : profile_(profile), where_(kernel.getLoc()) {}

void Writer::refuse(const std::string& what) const {
  throw Error(ErrorKind::unsupported,
              ir::line_of(where_) + ": this vulkan device does not support " + what);
}

mlir::Type Writer::shaped(mlir::Type lane, mlir::Type like) {
  return ir::with_lanes(lane, like ? ir::lanes_of(like) : 1);
}

mlir::Type Writer::integers(unsigned bits, mlir::Type like) const {
  return shaped(mlir::IntegerType::get(where_.getContext(), bits), like);
}

mlir::Type Writer::bits_type(mlir::Type type) const { return integers(width_of(type), type); }

Id Writer::type_of(mlir::Type type) {
  if (const Id known = types_.lookup(type)) return known;
  const Id id = declare(type);
  return types_[type] = id;
}

Id Writer::declare(mlir::Type type) {
  if (const unsigned lanes = ir::lanes_of(type); lanes > 1) {
    return this->type(OpTypeVector, {type_of(mlir::getElementTypeOrSelf(type)), lanes});
  }
  const unsigned bits = width_of(type);
  if (bits == 1) return this->type(OpTypeBool);
  // A routine may need a type that the user's kernel does not name.
  const Target& target = profile_.target;
  const auto need = [&](spv::Capability capability, bool is_there, const std::string& name) {
    if (!is_there) refuse(name + ", which this operation needs");
    require(capability);
  };
  if (type.isInteger()) {
    if (bits == 8) need(spv::Capability::Int8, target.has(Feature::narrow_integers), "U8");
    if (bits == 16) need(spv::Capability::Int16, target.has(Feature::narrow_integers), "U16");
    if (bits == 64) need(spv::Capability::Int64, target.supports.int64, "U64");
    return this->type(OpTypeInt, {bits, 0});
  }
  if (bits == 16) require(spv::Capability::Float16);
  if (bits == 64) need(spv::Capability::Float64, target.supports.float64, "F64");
  const FloatControls& controls = bits == 16   ? profile_.f16
                                  : bits == 32 ? profile_.f32
                                               : profile_.f64;
  const auto control = [&](bool is_there, spv::Capability capability, spv::ExecutionMode mode) {
    if (!is_there) return;
    require(capability);
    set_mode(mode, {bits});
  };
  control(controls.keeps_subnormals, spv::Capability::DenormPreserve,
          spv::ExecutionMode::DenormPreserve);
  control(controls.keeps_special_values, spv::Capability::SignedZeroInfNanPreserve,
          spv::ExecutionMode::SignedZeroInfNanPreserve);
  const bool omits_rounding = bits == 32 && profile_.has_independent_rounding &&
                              works_around(Workaround::omit_f32_rounding_mode);
  control(controls.rounds_to_even && !omits_rounding, spv::Capability::RoundingModeRTE,
          spv::ExecutionMode::RoundingModeRTE);
  return this->type(OpTypeFloat, {bits});
}

Value Writer::constant(mlir::Type type, llvm::ArrayRef<std::uint64_t> lanes) {
  Words words;
  if (const unsigned count = ir::lanes_of(type); count > 1) {
    for (unsigned k = 0; k < count; ++k) {
      words.push_back(constant(mlir::getElementTypeOrSelf(type), lanes[k % lanes.size()]));
    }
    return {constant(OpConstantComposite, type_of(type), words), type};
  }
  const unsigned width = width_of(type);
  const std::uint64_t bits = lanes.front() & llvm::maxUIntN(width);
  if (width == 1)
    return {constant(bits != 0 ? OpConstantTrue : OpConstantFalse, type_of(type)), type};
  words.emplace_back(bits);
  if (width == 64) words.emplace_back(bits >> 32U);
  return {constant(OpConstant, type_of(type), words), type};
}

Value Writer::real(mlir::Type type, double value) {
  return constant(type, width_of(type) == 64
                            ? std::bit_cast<std::uint64_t>(value)
                            : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

Value Writer::reinterpret(Value x, mlir::Type type) {
  return x.type == type ? x : make(OpBitcast, type, {x});
}

Value Writer::resize(Value x, unsigned bits, bool is_signed) {
  const mlir::Type type = integers(bits, x.type);
  if (x.type == type) return x;
  if (width_of(x.type) == 1)
    return select(x, constant(type, is_signed ? ~std::uint64_t{0} : 1), constant(type, 0));
  if (bits == 1)
    return compare(OpINotEqual, binary(OpBitwiseAnd, x, constant(x.type, 1)), constant(x.type, 0));
  return make(is_signed ? OpSConvert : OpUConvert, type, {x});
}

Value Writer::builtin(spv::BuiltIn which, unsigned lanes) {
  const mlir::Type type = ir::with_lanes(integers(32), lanes);
  Id& variable = builtins_[which];
  if (variable == 0) {
    variable = this->variable(spv::StorageClass::Input, type_of(type));
    decorate(variable, spv::Decoration::BuiltIn, {which});
  }
  return make(OpLoad, type, {variable});
}

Values Writer::choose(Value condition, llvm::function_ref<Values()> yes,
                      llvm::function_ref<Values()> no) {
  const Id first = new_id();
  const Id join = new_id();
  const Id second = no ? new_id() : join;
  Id second_end = block();
  statement(OpSelectionMerge, {join, spv::SelectionControlMask::MaskNone});
  statement(OpBranchConditional, {condition, first, second});

  begin_block(first);
  Values results = yes();
  const Id first_end = block();
  statement(OpBranch, {join});
  Values others;
  if (no) {
    begin_block(second);
    others = no();
    second_end = block();
    statement(OpBranch, {join});
  }
  begin_block(join);
  for (const auto [k, result] : llvm::enumerate(results)) {
    result = make(OpPhi, result.type,
                  {result, first_end, no ? others[k] : constant(result.type, 0), second_end});
  }
  return results;
}

Values Writer::repeat(const Values& initial, llvm::function_ref<Test(const Values&)> before,
                      llvm::function_ref<Values(const Values&)> after,
                      spv::LoopControlMask control) {
  const Id entry = block();
  const Id head = new_id();
  const Id tester = new_id();
  const Id body = new_id();
  const Id back_edge = new_id();
  const Id exit = new_id();
  statement(OpBranch, {head});

  begin_block(head);
  llvm::SmallVector<LoopPhi> phis;
  Values state;
  for (const Value start : initial) {
    phis.push_back(loop_phi(type_of(start.type), start.id, entry, back_edge));
    state.push_back({phis.back().id, start.type});
  }
  statement(OpLoopMerge, {exit, back_edge, control});
  statement(OpBranch, {tester});

  begin_block(tester);
  Test test = before(state);
  const Id tested = block();
  statement(OpBranchConditional, {test.goes_on, body, exit});

  begin_block(body);
  const Values next = after(test.passed);
  for (const auto [phi, value] : llvm::zip_equal(phis, next)) close(phi, value.id);
  statement(OpBranch, {back_edge});
  begin_block(back_edge);
  statement(OpBranch, {head});

  // Results get ids of their own: a value that is uniform in each iteration need not be so
  // afterwards.
  begin_block(exit);
  for (Value& result : test.passed) result = make(OpPhi, result.type, {result, tested});
  return std::move(test.passed);
}

}  // namespace cubist::spirv
