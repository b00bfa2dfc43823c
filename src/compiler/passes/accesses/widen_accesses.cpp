#include <algorithm>
#include <bit>
#include <map>

#include "compiler/ir/regroup.hpp"
#include "compiler/passes/accesses/accesses.hpp"
#include "compiler/passes/accesses/batches.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

constexpr std::uint64_t widest_bytes = 16;
constexpr std::uint64_t word_bytes = 4;

class Widening {
 public:
  Widening(ir::Builder& builder, Batch batch)
      : b_(builder), batch_(std::move(batch)), bytes_(ir::bytes_of(batch_[0].getAccessedType())) {}

  void run() {
    const unsigned zeros = LinearIndex(batch_[0].getIndex()).trailing_zeros();
    const std::uint64_t alignment = std::min<std::uint64_t>(
        {widest_bytes, ir::alignment_of(batch_[0].getMemory()), bytes_ << zeros});
    std::map<std::int64_t, ir::Access> left;
    for (ir::Access access : batch_) left.emplace(LinearIndex(access.getIndex()).offset, access);
    std::vector<Group> groups;
    for (std::uint64_t size = alignment; size > bytes_ && size >= word_bytes; size /= 2)
      take_groups(left, static_cast<std::int64_t>(size / bytes_), groups);
    if (groups.empty()) return;

    gather(b_, batch_);
    for (const Group& group : groups) emit(group, groups[0]);
    for (const Group& group : groups) {
      for (const ir::Access access : group.members) access->erase();
    }
  }

 private:
  struct Group {
    std::int64_t offset;
    Batch members;
  };

  static void take_groups(std::map<std::int64_t, ir::Access>& left, std::int64_t count,
                          std::vector<Group>& groups) {
    for (auto first = left.begin(); first != left.end();) {
      if (first->first % count != 0 || std::distance(first, left.end()) < count ||
          std::next(first, count - 1)->first != first->first + count - 1) {
        ++first;
        continue;
      }
      Group& group = groups.emplace_back(first->first, Batch{});
      for (std::int64_t k = 0; k < count; ++k) {
        group.members.push_back(first->second);
        first = left.erase(first);
      }
    }
  }

  /// Indices follow from that of `origin`, so that their addresses differ by constants.
  void emit(const Group& group, const Group& origin) {
    ir::Access first = origin.members[0];
    const auto count = static_cast<unsigned>(group.members.size());
    const Value start = b_.make<arith::ShRSIOp>(
        first.getIndex(), b_.constant_like(first.getIndex(), std::countr_zero(count)));
    const Value index = b_.make<arith::AddIOp>(
        start, b_.constant_like(start, (group.offset / count) - (origin.offset / count)));
    // An integer never travels as a float, which a driver might flush.
    const bool is_mixed = !llvm::all_equal(
        llvm::map_range(group.members, [](ir::Access access) { return access.getAccessedType(); }));
    const mlir::Type lane =
        is_mixed ? b_.getIntegerType(8 * bytes_) : ir::accessed_type(group.members[0]);
    const mlir::Type wide = bytes_ >= word_bytes
                                ? ir::with_lanes(lane, count)
                                : ir::with_lanes(b_.getI32Type(), count * bytes_ / word_bytes);
    if (llvm::isa<ir::StoreOp>(*first)) {
      const auto parts = llvm::map_to_vector(group.members, [&](ir::Access store) {
        return b_.reinterpret(llvm::cast<ir::StoreOp>(*store).getValue(), lane);
      });
      b_.make<ir::StoreOp>(first.getMemory(), index, first.getGuard(),
                           ir::regroup(b_, parts, wide)[0]);
      return;
    }
    const Value whole = b_.make<ir::LoadOp>(wide, first.getMemory(), index, first.getGuard());
    for (auto [load, part] : llvm::zip_equal(group.members, ir::regroup(b_, whole, lane))) {
      mlir::OpResult result = load->getResult(0);
      result.replaceAllUsesWith(b_.reinterpret(part, result.getType()));
    }
  }

  ir::Builder& b_;
  Batch batch_;
  std::uint64_t bytes_;
};

}  // namespace

void widen_accesses(ir::Kernel kernel) {
  const auto is_scalar_in_buffer = [](ir::Access access) {
    return ir::space_of(access.getMemory()) == ir::Space::global &&
           ir::lanes_of(access.getAccessedType()) == 1;
  };
  const auto are_neighbours = [](ir::Access first, ir::Access next) {
    return first.getMemory() == next.getMemory() && first.getGuard() == next.getGuard() &&
           ir::bytes_of(first.getAccessedType()) == ir::bytes_of(next.getAccessedType()) &&
           LinearIndex(first.getIndex()).is_neighbour_of(LinearIndex(next.getIndex()));
  };
  ir::Builder builder(kernel);
  for (const Batch& batch : find_batches(kernel, {is_scalar_in_buffer, are_neighbours}))
    Widening(builder, batch).run();
}

}  // namespace cubist::passes
