#include "devices/check/program.hpp"

#include <utility>

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/TypeSwitch.h>

#include "compiler/ir/location.hpp"
#include "cubist/error.hpp"
#include "devices/check/ordering.hpp"

namespace cubist::check {
namespace {

namespace scf = mlir::scf;
using ir::Evaluator;

Bits first(const Evaluator& /*self*/, Bits a, Bits /*b*/, Bits /*c*/) { return a; }

Bits is_below(const Evaluator& /*self*/, Bits a, Bits b, Bits /*c*/) { return a < b ? 1 : 0; }

Bits is_less(const Evaluator& self, Bits a, Bits b, Bits /*c*/) {
  const unsigned bits = self.operand_bits;
  return llvm::SignExtend64(a, bits) < llvm::SignExtend64(b, bits) ? 1 : 0;
}

/// Stops at the end, so that the counter never wraps.
Bits advance(const Evaluator& self, Bits counter, Bits step, Bits end) {
  const auto mask = llvm::maskTrailingOnes<Bits>(self.operand_bits);
  return ((end - counter) & mask) <= step ? end : (counter + step) & mask;
}

[[noreturn]] void reject(mlir::Operation* op) {
  throw Error(ErrorKind::internal, ir::line_of(op->getLoc()) + ": check cannot interpret " +
                                       op->getName().getStringRef().str());
}

Evaluator evaluator_for(mlir::OpResult result) {
  if (const std::optional<Evaluator> evaluate = ir::evaluator_for(result)) return *evaluate;
  reject(result.getOwner());
}

Register shaped_as(mlir::Type type, std::uint32_t slot, bool is_uniform) {
  return {slot, static_cast<std::uint8_t>(ir::lanes_of(type)),
          static_cast<std::uint8_t>(ir::width_of(type)), is_uniform};
}

/// The operation of the value's own block in which it is last used.
mlir::Operation* last_user(mlir::OpResult value) {
  mlir::Operation* last = value.getOwner();
  for (mlir::Operation* user : value.getUsers()) {
    user = last->getBlock()->findAncestorOpInBlock(*user);
    if (last->isBeforeInBlock(user)) last = user;
  }
  return last;
}

class Translator {
 public:
  Translator(ir::Kernel kernel, trace::Signature signature) {
    program_.signature = std::move(signature);
    program_.plane_size = ir::plane_size_of(kernel);
    program_.cluster_size = ir::cluster_size_of(kernel);
    program_.initial_registers = ir::initial_registers(kernel);
    program_.planes_meet = program_.cluster_size > 1;
    program_.uniforms.resize(Program::first_argument_slot + kernel.getNumArguments());
    for (const mlir::BlockArgument argument : kernel.getArguments()) {
      if (llvm::isa<ir::MemoryType>(argument.getType())) {
        declare(argument, {.space = ir::Space::global});
      } else {
        bind_uniform(argument, Program::first_argument_slot + argument.getArgNumber());
      }
    }
    add_block(kernel.front(), [](mlir::ValueRange) {});
  }

  Program take() && { return std::move(program_); }

 private:
  using Registers = llvm::SmallVector<Register>;

  // Slots are reused, or a long kernel would need gigabytes for a cube.
  Register allocate(mlir::Type type) {
    const unsigned lanes = ir::lanes_of(type);
    auto& spare = spare_slots_[lanes];
    return shaped_as(type,
                     spare.empty() ? std::exchange(program_.slots, program_.slots + lanes)
                                   : spare.pop_back_val(),
                     false);
  }

  void release(llvm::ArrayRef<Register> registers) {
    for (const Register held : registers) spare_slots_[held.lanes].push_back(held.slot);
  }

  Register define(mlir::Value value) {
    const Register held = allocate(value.getType());
    if (const auto result = llvm::dyn_cast<mlir::OpResult>(value)) {
      ending_at_[last_user(result)].push_back(held);
    }
    return registers_[value] = held;
  }

  Registers define_all(mlir::ValueRange values) {
    return llvm::map_to_vector(values, [&](mlir::Value value) { return define(value); });
  }

  void alias(mlir::ValueRange values, llvm::ArrayRef<Register> registers) {
    for (const auto [value, held] : llvm::zip_equal(values, registers)) registers_[value] = held;
  }

  void bind_uniform(mlir::Value value, std::uint32_t slot) {
    registers_[value] = shaped_as(value.getType(), slot, true);
  }

  [[nodiscard]] Register use(mlir::Value value) const { return registers_.at(value); }

  ArrayId declare(mlir::Value memory, const Array& array) {
    program_.arrays.push_back(array);
    return arrays_[memory] = program_.arrays.size() - 1;
  }

  Line line_of(mlir::Operation* op) {
    const auto [entry, is_new] = lines_.try_emplace(ir::line_of(op->getLoc()), lines_.size());
    if (is_new) program_.lines.emplace_back(entry->first());
    if (entry->second >> Stamp::line_bits != 0) {
      throw Error(ErrorKind::limit_exceeded,
                  "check follows accesses on at most 65,536 source lines");
    }
    return entry->second;
  }

  template <class Access>
  Place place_of(Access op, bool writes) {
    const ArrayId array = arrays_.at(op.getMemory());
    program_.arrays[array].is_written |= writes;
    return {array, use(op.getIndex()), use(op.getGuard()), line_of(op)};
  }

  [[nodiscard]] std::uint32_t here() const { return program_.instructions.size(); }

  std::uint32_t emit(Instruction instruction) {
    program_.instructions.push_back(std::move(instruction));
    return here() - 1;
  }

  template <class Skip>
  void skip_to_here(std::uint32_t from) {
    std::get<Skip>(program_.instructions[from]).target = here();
  }

  void copy(Register to, Register from) { emit(Compute{to, {from}, {first, 0, 0}}); }

  void copy_all(llvm::ArrayRef<Register> targets, mlir::ValueRange values) {
    for (const auto [to, from] : llvm::zip_equal(targets, values)) copy(to, use(from));
  }

  /// `finish` takes the operands of the terminator, while they are still held.
  void add_block(mlir::Block& block, llvm::function_ref<void(mlir::ValueRange)> finish) {
    for (mlir::Operation& op : block) {
      if (&op == &block.back()) {
        finish(op.getOperands());
      } else {
        dispatch(&op);
      }
      release(ending_at_.lookup(&op));
      ending_at_.erase(&op);
    }
  }

  void dispatch(mlir::Operation* op) {
    llvm::TypeSwitch<mlir::Operation*>(op)
        .Case<mlir::arith::ConstantOp, scf::IfOp, scf::WhileOp, scf::ForOp, ir::PositionOp,
              ir::SplatOp, ir::ExtractOp, ir::InsertOp, ir::RepackOp, ir::WarnOp, ir::PoisonOp,
              ir::LengthOp, ir::SharedOp, ir::LocalOp, ir::TableOp, ir::InBoundsOp,
              ir::ExpectAlignedOp, ir::LoadOp, ir::StoreOp, ir::AtomicOp, ir::CompareExchangeOp,
              ir::FenceOp, ir::BarrierOp, ir::AssumeUniformOp, ir::BallotOp, ir::ShuffleOp,
              ir::ReduceOp, ir::ScanOp, ir::PrintOp>([&](auto known) { add(known); })
        .Case([](ir::CommentOp) {})
        .Default([&](mlir::Operation*) {
          if (!add_async(op)) add_lanewise(op);
        });
  }

  bool add_async(mlir::Operation* op) {
    std::optional<AsyncStep> step = translate_async(
        op, {[&](mlir::Value value) { return use(value); },
             [&](mlir::Value value) { return define(value); },
             [&](mlir::Value memory) { return arrays_.at(memory); }, [&] { return line_of(op); }});
    if (!step) return false;
    if (const auto* copy = std::get_if<CopyBox>(&*step)) {
      program_.arrays[copy->tensor.buffer].is_written |= !copy->barrier;
    } else if (const auto* product = std::get_if<Multiply>(&*step)) {
      program_.arrays[product->sums].is_multiplied = true;
      program_.arrays[product->a.array].is_multiplied |= product->shape.a.bytes == 0;
    }
    program_.planes_meet = true;
    emit(Async{static_cast<std::uint32_t>(program_.async_steps.size())});
    program_.async_steps.push_back(std::move(*step));
    return true;
  }

  void add_lanewise(mlir::Operation* op) {
    if (op->getNumResults() == 0) reject(op);
    for (const mlir::OpResult result : op->getResults()) {
      Compute compute{
          define(result), {}, evaluator_for(result), llvm::isa<mlir::arith::SelectOp>(op)};
      for (const auto [to, from] : llvm::zip(compute.operands, op->getOperands())) to = use(from);
      emit(compute);
    }
  }

  void add(scf::IfOp op) {
    const Registers results = define_all(op.getResults());
    const auto yield = [&](mlir::ValueRange values) { copy_all(results, values); };
    const std::uint32_t branch = emit(Branch{use(op.getCondition()), 0});
    add_block(*op.thenBlock(), yield);
    skip_to_here<Branch>(branch);
    const std::uint32_t otherwise = emit(Otherwise{});
    if (op.elseBlock() != nullptr) add_block(*op.elseBlock(), yield);
    skip_to_here<Otherwise>(otherwise);
    emit(Join{});
  }

  // A unit that has left a loop is inactive, so its results stay as they were when it left.
  void add(scf::WhileOp op) {
    const Registers results = define_all(op.getResults());
    const Registers carried = define_all(op.getBeforeArguments());
    alias(op.getAfterArguments(), results);
    copy_all(carried, op.getInits());
    const std::uint32_t top = emit(EnterLoop{}) + 1;
    std::uint32_t test = 0;
    add_block(*op.getBeforeBody(), [&](mlir::ValueRange values) {
      copy_all(results, values.drop_front());
      test = emit(While{use(values.front()), 0});
    });
    add_block(*op.getAfterBody(), [&](mlir::ValueRange values) { copy_all(carried, values); });
    end_loop(top, test);
    release(carried);
  }

  void add(scf::ForOp op) {
    const Registers results = define_all(op.getResults());
    const Register counter = define(op.getInductionVar());
    const Register end = use(op.getUpperBound());
    const Register goes_on = allocate(mlir::IntegerType::get(op.getContext(), 1));
    alias(op.getRegionIterArgs(), results);
    copy_all(results, op.getInitArgs());
    copy(counter, use(op.getLowerBound()));
    const std::uint32_t top = emit(EnterLoop{}) + 1;
    const unsigned bits = counter.lane_bits;
    emit(Compute{goes_on, {counter, end}, {op.getUnsignedCmp() ? is_below : is_less, bits, 1}});
    const std::uint32_t test = emit(While{goes_on, 0});
    add_block(*op.getBody(), [&](mlir::ValueRange values) {
      // Through spare registers, because the carried values may change places.
      const Registers next =
          llvm::map_to_vector(values.getTypes(), [&](mlir::Type type) { return allocate(type); });
      copy_all(next, values);
      for (const auto [to, from] : llvm::zip_equal(results, next)) copy(to, from);
      release(next);
    });
    emit(Compute{counter, {counter, use(op.getStep()), end}, {advance, bits, bits}});
    end_loop(top, test);
    release({counter, goes_on});
  }

  void end_loop(std::uint32_t top, std::uint32_t test) {
    emit(Jump{top});
    skip_to_here<While>(test);
    emit(Join{});
  }

  void add(mlir::arith::ConstantOp op) {
    bind_uniform(op, program_.uniforms.size());
    llvm::append_range(program_.uniforms, ir::bits_of(op.getValue()));
  }

  void add(ir::PositionOp op) {
    if (op.getWhich() == ir::Coordinate::unit) {
      emit(UnitPosition{define(op)});
    } else {
      bind_uniform(op, static_cast<std::uint32_t>(op.getWhich()));
    }
  }

  void add(ir::SplatOp op) { copy(define(op), use(op.getValue())); }
  void add(ir::ExtractOp op) { emit(Extract{define(op), use(op.getVector()), use(op.getIndex())}); }
  void add(ir::InsertOp op) {
    emit(Insert{define(op), use(op.getValue()), use(op.getVector()), use(op.getIndex())});
  }
  void add(ir::RepackOp op) { emit(Repack{define(op), use(op.getValue())}); }

  void add(ir::WarnOp op) {
    emit(Warn{use(op.getCondition()), op.getWhat().str(), op.getAdvice().str(), line_of(op)});
  }

  void add(ir::PoisonOp op) {
    program_.has_poison = true;
    const Register result = define(op);
    copy(result, use(op.getValue()));
    emit(Poison{result, use(op.getCondition()), line_of(op)});
  }

  void add(ir::LengthOp op) {
    bind_uniform(op, Program::first_argument_slot + arrays_.at(op.getMemory()));
  }

  void add(ir::SharedOp op) { declare(op, {ir::Space::shared, line_of(op), op.getBytes()}); }

  void add(ir::LocalOp op) {
    const std::uint64_t bytes = op.getCount() * ir::bytes_of(op.getElement());
    emit(ZeroLocal{declare(op, {ir::Space::local, line_of(op), bytes, program_.local_bytes})});
    program_.local_bytes += bytes;
  }

  void add(ir::TableOp op) {
    const auto bytes = std::as_bytes(std::span(op.getBytes().data(), op.getBytes().size()));
    declare(op, {ir::Space::constant, line_of(op), bytes.size(), program_.tables.size()});
    llvm::append_range(program_.tables, bytes);
  }

  void add(ir::InBoundsOp op) {
    emit(CheckIndex{define(op), use(op.getIndex()), use(op.getLength()),
                    evaluator_for(op->getResult(0)), op.getIsSigned(), line_of(op)});
  }

  void add(ir::ExpectAlignedOp op) {
    emit(CheckAlignment{arrays_.at(op.getMemory()), use(op.getOffset()), op.getAlignment(),
                        line_of(op)});
  }

  void add(ir::LoadOp op) { emit(Load{place_of(op, false), define(op)}); }
  void add(ir::StoreOp op) { emit(Store{place_of(op, true), use(op.getValue())}); }

  void add(ir::AtomicOp op) {
    // An exchange whose result is dropped does not depend on what was there, written or not.
    const bool only_writes = op.getKind() == ir::Combiner::exchange && op->use_empty();
    emit(Atomic{place_of(op, op.getKind() != ir::Combiner::load), define(op), use(op.getValue()),
                std::nullopt, ir::evaluator_for(op.getKind(), op.getType()), op.getKind(),
                op.getOrder(), op.getScope(), !only_writes && op.getKind() != ir::Combiner::store});
  }

  void add(ir::CompareExchangeOp op) {
    constexpr auto kind = ir::Combiner::exchange;
    emit(Atomic{place_of(op, true), define(op), use(op.getDesired()), use(op.getExpected()),
                ir::evaluator_for(kind, op.getType()), kind, op.getOrder(), op.getScope(), true});
  }

  void add(ir::FenceOp op) { emit(Fence{op.getOrder(), op.getScope()}); }

  void add(ir::BarrierOp op) {
    program_.planes_meet |= ir::is_cube_barrier(op);
    emit(Barrier{op.getKind(), line_of(op)});
  }

  void add(ir::AssumeUniformOp op) {
    const bool across_cube = op.getLevel() >= ir::Level::cube;
    program_.planes_meet |= across_cube;
    copy(define(op), use(op.getValue()));
    emit(AssumeUniform{use(op.getValue()), across_cube, line_of(op)});
  }

  void add(ir::BallotOp op) { emit(Ballot{define(op), use(op.getCondition())}); }
  void add(ir::ShuffleOp op) { emit(Shuffle{define(op), use(op.getValue()), use(op.getSource())}); }

  void add(ir::ReduceOp op) {
    emit(CombinePlane{define(op), use(op.getValue()), ir::evaluator_for(op.getKind(), op.getType()),
                      false, std::nullopt});
  }

  void add(ir::ScanOp op) {
    std::optional<Bits> start;
    if (op.getExclusive()) {
      start = op.getKind() == ir::Combiner::add ? 0 : ir::identity_of(op.getKind(), op.getType());
    }
    emit(CombinePlane{define(op), use(op.getValue()), ir::evaluator_for(op.getKind(), op.getType()),
                      true, start});
  }

  void add(ir::PrintOp op) {
    std::vector<Register> values;
    std::vector<Type> types;
    for (const auto [value, element] :
         llvm::zip_equal(op.getValues(), op.getElements().getAsValueRange<mlir::StringAttr>())) {
      values.push_back(use(value));
      types.push_back({*ir::element_named(element), values.back().lanes});
    }
    emit(Print{{op.getFormat(), types}, std::move(values), line_of(op), op.getFails()});
  }

  Program program_;
  llvm::DenseMap<mlir::Value, Register> registers_;
  llvm::DenseMap<mlir::Value, ArrayId> arrays_;
  llvm::StringMap<Line> lines_;
  llvm::DenseMap<mlir::Operation*, Registers> ending_at_;
  llvm::DenseMap<unsigned, llvm::SmallVector<std::uint32_t>> spare_slots_;  ///< By lanes.
};

}  // namespace

Program translate(ir::Kernel kernel, trace::Signature signature) {
  return Translator(kernel, std::move(signature)).take();
}

}  // namespace cubist::check
