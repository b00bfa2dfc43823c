#include <mlir/IR/IRMapping.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/ir/builder.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using Predicate = ir::Builder::Predicate;
using Values = llvm::SmallVector<Value>;

constexpr std::uint64_t max_short_trips = 16;
constexpr std::uint64_t partial_factor = 4;
constexpr std::uint64_t max_operations_to_gather = 24;
constexpr std::uint64_t max_operations_in_a_loop = 256;
constexpr std::uint64_t max_operations_in_all = 2048;

/// At least 32 bits wide, and a constant if the bounds are.
Value count_trips(ir::Builder& b, scf::ForOp loop) {
  const Value start = loop.getLowerBound();
  const Value end = loop.getUpperBound();
  const unsigned width = std::max(ir::width_of(start), 32U);
  const Value span = b.resize(b.createOrFold<arith::SubIOp>(end, start), width);
  const Value one = b.constant_like(span, 1);
  const Value last = b.createOrFold<arith::DivUIOp>(b.createOrFold<arith::SubIOp>(span, one),
                                                    b.resize(loop.getStep(), width));
  const Value enters = b.createOrFold<arith::CmpIOp>(
      loop.getUnsignedCmp() ? Predicate::ult : Predicate::slt, start, end);
  return b.createOrFold<arith::SelectOp>(enters, b.createOrFold<arith::AddIOp>(last, one),
                                         b.constant_like(span, 0));
}

/// A loop over the trips from `first` to `end`, with `factor` copies of the body in each.
Values repeat(ir::Builder& b, scf::ForOp loop, Value first, Value end, std::uint64_t factor,
              mlir::ValueRange initial) {
  auto copy = b.make<scf::ForOp>(first, end, b.constant_like(end, factor), initial,
                                 [](mlir::OpBuilder&, mlir::Location, Value, mlir::ValueRange) {});
  copy.setUnsignedCmp(true);
  if (factor == 1) copy->setAttr(ir::unroll_attribute, b.getI64IntegerAttr(1));
  const ir::Builder::InsertionGuard position(b);
  b.setInsertionPointToEnd(copy.getBody());
  const Value step = loop.getStep();
  Value counter = b.make<arith::AddIOp>(
      loop.getLowerBound(),
      b.make<arith::MulIOp>(b.resize(copy.getInductionVar(), ir::width_of(step)), step));
  Values carried(copy.getRegionIterArgs());
  for (std::uint64_t k = 0; k < factor; ++k) {
    mlir::IRMapping copies;
    copies.map(loop.getInductionVar(), counter);
    copies.map(loop.getRegionIterArgs(), carried);
    for (Operation& op : loop.getBody()->without_terminator()) b.clone(op, copies);
    carried = llvm::map_to_vector(loop.getYieldedValues(),
                                  [&](Value value) { return copies.lookupOrDefault(value); });
    counter = b.make<arith::AddIOp>(counter, step);
  }
  b.make<scf::YieldOp>(carried);
  return copy.getResults();
}

/// Both new loops count trips, since a counter past the end could wrap.
void unroll(ir::Builder& b, scf::ForOp loop, Value trips, std::uint64_t factor) {
  const std::optional<std::uint64_t> known = ir::constant_integer(trips);
  if (known == 0) return;
  factor = std::min(factor, known.value_or(factor));
  const Value whole = b.createOrFold<arith::SubIOp>(
      trips, b.createOrFold<arith::RemUIOp>(trips, b.constant_like(trips, factor)));
  Values results = repeat(b, loop, b.constant_like(trips, 0), whole, factor, loop.getInitArgs());
  if (!known || *known % factor != 0) results = repeat(b, loop, whole, trips, 1, results);
  loop->replaceAllUsesWith(results);
  loop.erase();
}

struct Body {
  explicit Body(scf::ForOp loop) {
    loop.getBody()->walk([&](Operation* op) {
      const bool is_access = llvm::isa<ir::LoadOp, ir::StoreOp>(op);
      accesses |= is_access;
      if (auto load = llvm::dyn_cast<ir::LoadOp>(op)) {
        gathers |= ir::space_of(load.getMemory()) == ir::Space::global &&
                   load.getIndex().getDefiningOp<ir::LoadOp>();
      }
      has_barrier |= ir::is_cube_barrier(op);
      has_branch |= llvm::isa<scf::IfOp>(op);
      is_plain &= is_access || ir::is_cube_barrier(op) || llvm::isa<scf::IfOp>(op) ||
                  (op->getNumRegions() == 0 && mlir::isPure(op));
      is_plain &= ++size <= max_operations_in_a_loop;
      return is_plain ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
    });
  }

  std::uint64_t size = 0;
  bool is_plain = true;
  bool accesses = false;
  bool gathers = false;
  bool has_barrier = false;
  bool has_branch = false;
};

bool involves_plane(scf::ForOp loop) {
  const mlir::WalkResult found = loop.getBody()->walk([](Operation* op) {
    return ir::facts_of(op).involves_plane ? mlir::WalkResult::interrupt()
                                           : mlir::WalkResult::advance();
  });
  return found.wasInterrupted();
}

}  // namespace

void unroll_hinted_loops(ir::Kernel kernel) {
  std::vector<std::pair<scf::ForOp, std::int64_t>> hinted;
  std::optional<analysis::Uniformity> uniformity;
  kernel.walk([&](scf::ForOp loop) {
    const auto factor = loop->getAttrOfType<mlir::IntegerAttr>(ir::unroll_attribute);
    if (!factor || factor.getInt() == 1) return;
    // Units with different counts would reach the same trip in different copies, and not meet.
    if (involves_plane(loop)) {
      if (!uniformity) uniformity.emplace(kernel);
      if (uniformity->of_control(loop) == ir::Level::none) return;
    }
    hinted.emplace_back(loop, factor.getInt());
  });
  ir::Builder builder(kernel);
  for (const auto& [loop, factor] : hinted) {
    builder.stand_before(loop);
    unroll(builder, loop, count_trips(builder, loop), factor);
  }
}

bool unroll_small_loops(ir::Kernel kernel) {
  ir::Builder builder(kernel);
  std::uint64_t added = 0;
  kernel.walk([&](scf::ForOp loop) {
    const Body body(loop);
    if (!body.is_plain || !body.accesses || loop->hasAttr(ir::unroll_attribute) ||
        !ir::constant_integer(loop.getStep()))
      return;
    builder.stand_before(loop);
    const Value trips = count_trips(builder, loop);
    const std::uint64_t known = ir::constant_integer(trips).value_or(UINT64_MAX);
    const bool is_short = known <= max_short_trips && !body.has_branch;
    if (!is_short && (!body.has_barrier || known <= max_short_trips)) return;
    const std::uint64_t factor = is_short ? known : partial_factor;
    const std::uint64_t size = factor * body.size;
    if (size > max_operations_in_a_loop || added + size > max_operations_in_all) return;
    added += size;
    unroll(builder, loop, trips, factor);
  });
  return added != 0;
}

bool unroll_inner_loops(ir::Kernel kernel, bool all) {
  std::vector<scf::ForOp> chosen;
  std::uint64_t added = 0;
  kernel.walk<mlir::WalkOrder::PreOrder>([&](mlir::Region* region) {
    if (ir::is_cold(*region)) return mlir::WalkResult::skip();
    auto loop = llvm::dyn_cast<scf::ForOp>(region->getParentOp());
    if (!loop || !ir::constant_integer(loop.getStep()) || loop->hasAttr(ir::unroll_attribute))
      return mlir::WalkResult::advance();
    const Body body(loop);
    const std::uint64_t size = partial_factor * body.size;
    if (body.is_plain && !body.has_barrier &&
        (all || (body.gathers && body.size <= max_operations_to_gather)) &&
        size <= max_operations_in_a_loop && added + size <= max_operations_in_all) {
      added += size;
      chosen.push_back(loop);
    }
    return mlir::WalkResult::advance();
  });
  ir::Builder builder(kernel);
  for (const scf::ForOp loop : chosen) {
    builder.stand_before(loop);
    unroll(builder, loop, count_trips(builder, loop), partial_factor);
  }
  return !chosen.empty();
}

}  // namespace cubist::passes
