#include "compiler/shader/spirv/compile.hpp"

#include <iterator>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/TypeSwitch.h>

#include "compiler/abi/kernel.hpp"
#include "compiler/analysis/uniformity.hpp"
#include "compiler/shader/passes.hpp"
#include "compiler/shader/pipeline.hpp"
#include "compiler/shader/spirv/collectives.hpp"
#include "compiler/shader/spirv/instructions.hpp"
#include "compiler/shader/spirv/memory.hpp"
#include "compiler/shader/spirv/plane_matrices.hpp"
#include "cubist/error.hpp"

namespace cubist::spirv {
namespace {

namespace scf = mlir::scf;
using enum spv::Op;
using Kind = Field::Kind;

bool uses_planes(ir::Kernel kernel) {
  return kernel
      .walk([](mlir::Operation* op) {
        const bool is_one =
            llvm::isa<ir::BallotOp, ir::ShuffleOp, ir::ReduceOp, ir::ScanOp>(op) ||
            llvm::isa<ir::MatrixLoadOp, ir::MatrixStoreOp, ir::MatrixMultiplyOp>(op) ||
            (llvm::isa<ir::BarrierOp>(op) && !ir::is_cube_barrier(op));
        return is_one ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

bool involves_the_cube(mlir::Operation* op) {
  const auto scope = op->getAttrOfType<ir::SyncScopeAttr>("scope");
  return llvm::isa<ir::SharedOp>(op) || ir::is_cube_barrier(op) ||
         (scope && scope.getValue() == ir::SyncScope::cube);
}

/// Throws if there must be several, and the kernel could tell.
unsigned workgroups_per_cube(ir::Kernel kernel, unsigned units, const Target& target) {
  const unsigned parts = llvm::PowerOf2Ceil(llvm::divideCeil(units, target.max_units));
  const auto find = [](mlir::Operation* op) {
    return involves_the_cube(op) ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  if (parts == 1 || !kernel->getParentOp()->walk(find).wasInterrupted()) return parts;
  throw Error(
      ErrorKind::limit_exceeded,
      kernel.getName().str() + " has cubes of " + std::to_string(units) +
          " units that share memory or wait for each other, and this vulkan device allows " +
          std::to_string(target.max_units) + ": launch it with a Grid of smaller cubes");
}

bool is_tiled_matmul(scf::ForOp loop) {
  return !loop.getOps<ir::MatrixMultiplyOp>().empty() &&
         llvm::any_of(loop.getOps(), [](mlir::Operation& op) { return ir::is_cube_barrier(&op); });
}

class Generator {
 public:
  Generator(const shader::Shader& shader, const Profile& profile)
      : kernel_(shader.kernel()),
        w_(kernel_, profile),
        arguments_(w_, shader),
        memories_(w_, kernel_, arguments_),
        uniformity_(kernel_),
        binary_(abi::start_binary(shader.compilation)) {
    const Guarantees& guarantees = profile.target.guarantees;
    abi::Shape& shape = binary_.shape;
    shape.uses_planes = uses_planes(kernel_);
    shape.needs_full_planes = shape.uses_planes && guarantees.whole_planes &&
                              shape.units % ir::plane_size_of(kernel_) == 0;
    shape.parts = workgroups_per_cube(kernel_, shape.units, profile.target);
    w_.set_mode(spv::ExecutionMode::LocalSize, {shape.units / shape.parts, 1, 1});
    if (shape.uses_planes && guarantees.planes_reconverge) {
      w_.set_mode(khr::maximally_reconverges, {}, "SPV_KHR_maximal_reconvergence");
    }
  }

  abi::Binary emit_module() && {
    const analysis::BufferAccess access(kernel_);
    for (const mlir::BlockArgument argument : kernel_.getArguments()) {
      if (llvm::isa<ir::MemoryType>(argument.getType())) {
        binary_.buffers.push_back({access.of(argument).reads, access.of(argument).writes});
      } else if (!argument.use_empty()) {
        values_[argument] = arguments_.get(argument);
      }
    }
    run(&kernel_.front());
    w_.statement(OpReturn);
    w_.end_function();
    for (ir::Function function : ir::functions_of(kernel_)) {
      if (function.isPrivate()) emit_function(function);
    }
    const std::vector<std::uint32_t> words = w_.finish(kernel_.getName());
    binary_.code.assign(reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes());
    binary_.entry = "main";
    binary_.features = w_.requirements();
    if (binary_.shape.needs_full_planes) binary_.features.emplace_back("computeFullSubgroups");
    binary_.arguments = arguments_.layout();
    binary_.table = arguments_.table();
    return std::move(binary_);
  }

 private:
  /// A memory has no value.
  Values lookup(mlir::ValueRange values) {
    return llvm::map_to_vector<4>(values, [&](mlir::Value value) { return values_.lookup(value); });
  }
  void bind(mlir::ValueRange targets, llvm::ArrayRef<Value> values) {
    for (const auto [target, value] : llvm::zip_equal(targets, values)) values_[target] = value;
  }

  Id id_of(ir::Function function) {
    Id& id = functions_[function];
    if (id == 0) id = w_.new_id();
    return id;
  }

  /// A function gives its results in a struct.
  Id result_type_of(ir::Function function) {
    Words members;
    for (const mlir::Type type : function.getResultTypes()) members.emplace_back(w_.type_of(type));
    return w_.type(OpTypeStruct, members);
  }

  /// A buffer or array is not a parameter, as every call passes the same one.
  void emit_function(ir::Function function) {
    const auto parameters = llvm::filter_to_vector(function.getArguments(), [](mlir::Value value) {
      return !llvm::isa<ir::MemoryType>(value.getType());
    });
    Words types;
    for (const mlir::Value parameter : parameters)
      types.emplace_back(w_.type_of(parameter.getType()));
    const Words ids = w_.begin_function(id_of(function), result_type_of(function), types);
    for (const auto [parameter, id] : llvm::zip_equal(parameters, ids))
      values_[parameter] = {id.value, parameter.getType()};
    arguments_.reload();
    memories_.enter_function();
    const Values results = run(&function.front());
    w_.statement(OpReturnValue, {w_.value(OpCompositeConstruct, result_type_of(function),
                                          Words(results.begin(), results.end()))});
    w_.end_function();
  }

  Values emit_call(ir::CallOp call, const Values& in) {
    Words operands{id_of(call.function())};
    llvm::copy_if(in, std::back_inserter(operands), [](Value value) { return value.id != 0; });
    const Id all = w_.value(OpFunctionCall, result_type_of(call.function()), operands);
    Values results;
    for (const auto [k, type] : llvm::enumerate(call.getResultTypes()))
      results.push_back(w_.make(OpCompositeExtract, type, {all, k}));
    return results;
  }

  /// Emits a block, and gives its terminator's operands.
  Values run(mlir::Block* block) {
    if (block == nullptr) return {};
    for (mlir::Operation& op : block->without_terminator()) {
      w_.locate(op.getLoc());
      const Id first_new = w_.new_id();
      bind(op.getResults(), emit(&op, lookup(op.getOperands())));
      if (llvm::isa<mlir::arith::ConstantOp>(op) || !kernel_->isAncestor(&op)) continue;
      for (const mlir::Value result : op.getResults()) {
        if (values_[result].id > first_new) decorate_if_uniform(result);
      }
    }
    return lookup(block->getTerminator()->getOperands());
  }

  void decorate_if_uniform(mlir::Value value) {
    if (value.use_empty()) return;  // it may have come out as a constant
    ir::Level level = uniformity_.dynamic(value);
    // spirv-val takes the decoration's scope for that of the instruction.
    if (llvm::isa<ir::ShuffleOp, ir::ReduceOp, ir::ScanOp>(value.getDefiningOp())) {
      level = std::min(level, ir::Level::plane);
    }
    if (level >= ir::Level::cube) {
      w_.decorate(values_[value].id, spv::Decoration::UniformId, {cube_scope_});
    } else if (level >= ir::Level::plane && binary_.shape.needs_full_planes) {
      w_.decorate(values_[value].id, spv::Decoration::Uniform);
    }
  }

  Values emit(mlir::Operation* op, const Values& in) {
    const auto nothing = [&] { return Values(op->getNumResults()); };
    return llvm::TypeSwitch<mlir::Operation*, Values>(op)
        .Case([&](scf::IfOp branch) {
          return w_.choose(
              in[0], [&] { return run(branch.thenBlock()); },
              [&] { return run(branch.elseBlock()); });
        })
        .Case([&](scf::ForOp loop) { return emit_for(loop, in); })
        .Case([&](scf::WhileOp loop) { return emit_while(loop, in); })
        .Case([&](ir::CallOp call) { return emit_call(call, in); })
        .Case([&](ir::PositionOp position) {
          return Values{position_of(position.getWhich(), position.getType())};
        })
        .Case([&](ir::LengthOp length) {
          const unsigned buffer =
              llvm::cast<mlir::BlockArgument>(length.getMemory()).getArgNumber();
          return Values{arguments_.get(Kind::length, buffer, length.getType())};
        })
        .Case<ir::SharedOp, ir::TableOp>([&](auto) { return nothing(); })
        .Case([&](ir::LocalOp array) {
          memories_.declare(array);
          return nothing();
        })
        .Case([&](ir::Access access) { return memories_.access(access, in); })
        .Case([&](ir::FenceOp fence) {
          memories_.fence(fence.getScope(), fence.getOrder());
          return nothing();
        })
        .Case([&](ir::BarrierOp barrier) {
          memories_.barrier(barrier.getKind());
          return nothing();
        })
        .Case(
            [&](ir::AssumeUniformOp) { return Values{w_.make(OpCopyObject, in[0].type, {in[0]})}; })
        .Case<ir::BallotOp, ir::ShuffleOp, ir::ReduceOp, ir::ScanOp>(
            [&](auto) { return Values{emit_collective(w_, op, in)}; })
        .Case<ir::MatrixLoadOp, ir::MatrixStoreOp, ir::MatrixMultiplyOp>(
            [&](auto) { return matrices_.emit(op, in); })
        .Case([&](ir::CommentOp comment) {
          w_.comment(comment.getText());
          return nothing();
        })
        .Default([&](mlir::Operation*) { return emit_computation(w_, op, in); });
  }

  /// Vulkan does not say which invocations form a subgroup, so full ones number the units.
  Value unit_in_workgroup() {
    if (!binary_.shape.needs_full_planes) return w_.builtin(spv::BuiltIn::LocalInvocationIndex);
    w_.require(spv::Capability::GroupNonUniform);
    const Value first = w_.binary(OpIMul, w_.builtin(spv::BuiltIn::SubgroupId),
                                  w_.word(ir::plane_size_of(kernel_)));
    return w_.binary(OpIAdd, first, w_.builtin(spv::BuiltIn::SubgroupLocalInvocationId));
  }

  Value workgroup(unsigned axis, mlir::Type type) {
    const Value first = arguments_.get(Kind::first_cube, axis, type);
    const Value in_dispatch = w_.make(OpCompositeExtract, w_.integers(32),
                                      {w_.builtin(spv::BuiltIn::WorkgroupId, 3), axis});
    return w_.binary(OpIAdd, first, w_.resize(in_dispatch, width_of(type)));
  }

  Value position_of(ir::Coordinate which, mlir::Type type) {
    const unsigned parts = binary_.shape.parts;
    const auto number = [&](unsigned value) { return w_.resize(w_.word(value), width_of(type)); };
    if (which == ir::Coordinate::unit) {
      const Value unit = w_.resize(unit_in_workgroup(), width_of(type));
      if (parts == 1) return unit;
      const Value part = w_.binary(OpUMod, workgroup(0, type), number(parts));
      return w_.binary(OpIAdd, unit, w_.binary(OpIMul, part, number(binary_.shape.units / parts)));
    }
    const unsigned axis = ir::axis_of(which);
    if (which >= ir::Coordinate::count_x) return arguments_.get(Kind::cube_count, axis, type);
    const Value group = workgroup(axis, type);
    return axis == 0 && parts > 1 ? w_.binary(OpUDiv, group, number(parts)) : group;
  }

  // The counter is the last value of the state.
  Values emit_for(scf::ForOp loop, const Values& in) {
    const Value end = in[1];
    const Value step = in[2];
    Values initial(llvm::drop_begin(in, 3));
    initial.push_back(in[0]);
    Values results = w_.repeat(
        initial,
        [&](const Values& state) {
          return Writer::Test{
              w_.compare(loop.getUnsignedCmp() ? OpULessThan : OpSLessThan, state.back(), end),
              state};
        },
        [&](const Values& state) {
          const Value counter = values_[loop.getInductionVar()] = state.back();
          bind(loop.getRegionIterArgs(), llvm::ArrayRef(state).drop_back());
          Values next = run(loop.getBody());
          next.push_back(w_.binary(OpIAdd, counter, step));
          if (shader::counter_may_wrap(loop)) {
            next.back() =
                w_.select(w_.compare(OpUGreaterThan, w_.binary(OpISub, end, counter), step),
                          next.back(), end);
          }
          return next;
        },
        w_.works_around(Workaround::keep_matmul_loops_rolled) && is_tiled_matmul(loop)
            ? spv::LoopControlMask::DontUnroll
            : spv::LoopControlMask::MaskNone);
    results.pop_back();
    return results;
  }

  Values emit_while(scf::WhileOp loop, const Values& initial) {
    return w_.repeat(
        initial,
        [&](const Values& state) {
          bind(loop.getBeforeArguments(), state);
          const Values test = run(loop.getBeforeBody());
          return Writer::Test{test[0], Values(llvm::drop_begin(test))};
        },
        [&](const Values& passed) {
          bind(loop.getAfterArguments(), passed);
          return run(loop.getAfterBody());
        });
  }

  ir::Kernel kernel_;
  Writer w_;
  /// Before any value that it decorates, as `OpDecorateId` demands.
  Value cube_scope_ = w_.word(spv::Scope::Workgroup);
  Arguments arguments_;
  Memories memories_;
  PlaneMatrices matrices_{w_, memories_};
  analysis::Uniformity uniformity_;
  llvm::DenseMap<mlir::Value, Value> values_;
  llvm::DenseMap<mlir::Operation*, Id> functions_;
  abi::Binary binary_;
};

abi::Binary compile(const trace::Record& record, const Profile& profile, const Dump& dump) {
  const shader::Shader shader = shader::lower(record, profile, dump);
  abi::Binary binary = Generator(shader, profile).emit_module();
  if (dump) dump("spv", binary.code);
  return binary;
}

}  // namespace

compiler::Compiler compiler_for(const Profile& profile) { return compiler::bind(compile, profile); }

}  // namespace cubist::spirv
