#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/regroup.hpp"
#include "compiler/shader/passes.hpp"
#include "trace/record/record.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
using ir::Combiner;
using mlir::Value;

constexpr unsigned word_bytes = 4;
constexpr unsigned widest_bytes = 16;

struct Access {
  mlir::Operation* op;
  Value offset;  ///< In bytes, from the root to the memory that it names.
  mlir::Type type;
  unsigned alignment;  ///< Of its address; at most its size.

  [[nodiscard]] bool is_atomic() const { return !llvm::isa<ir::LoadOp, ir::StoreOp>(op); }
  [[nodiscard]] bool only_reads() const {
    auto atomic = llvm::dyn_cast<ir::AtomicOp>(op);
    return atomic ? atomic.getKind() == Combiner::load : llvm::isa<ir::LoadOp>(op);
  }
  /// Whether it stores a rounding to `F16`, or loads one that is only widened.
  [[nodiscard]] bool moves_half_floats() const {
    const auto converts = [](mlir::Operation* other, Element from, Element to) {
      auto routine = llvm::dyn_cast_if_present<ir::RoutineOp>(other);
      return routine && routine.opcode() == trace::Op::cast && routine.from_element() == from &&
             routine.to_element() == to;
    };
    if (auto store = llvm::dyn_cast<ir::StoreOp>(op)) {
      return converts(store.getValue().getDefiningOp(), Element::f32, Element::f16);
    }
    return !is_atomic() && llvm::all_of(op->getUsers(), [&](mlir::Operation* user) {
      return converts(user, Element::f16, Element::f32);
    });
  }
};

/// What becomes one variable of the shader.
struct Root {
  Value memory;
  std::vector<Access> accesses;

  void add(Value part, Value offset) {
    for (mlir::Operation* op : part.getUsers()) {
      if (llvm::isa<ir::LengthOp, ir::ExpectAlignedOp>(op)) continue;
      const mlir::Type type = ir::accessed_type(op);
      Access access{op, offset, type, static_cast<unsigned>(ir::bytes_of(type))};
      if (!access.is_atomic())
        access.alignment = std::min(access.alignment, ir::alignment_of(part));
      accesses.push_back(access);
    }
  }

  /// Whether its vector loads, each of which replaces four, repay picking words out of vectors for
  /// its other loads. Those are often a slow path or a tail.
  [[nodiscard]] bool loads_mostly_vectors() const {
    std::uint64_t in_vectors = 0;
    std::uint64_t others = 0;
    for (const Access& access : accesses) {
      (access.alignment >= widest_bytes ? in_vectors : others) +=
          llvm::divideCeil(ir::bytes_of(access.type), word_bytes);
    }
    return in_vectors >= others;
  }
};

class Retyping {
 public:
  Retyping(ir::Builder& builder, const Root& root, const MemoryTyping& options)
      : b_(builder), memory_(root.memory) {
    const ir::Space space = ir::space_of(memory_);
    // A binding is never so long that a word cannot index it.
    if (options.scope == MemoryTyping::Scope::narrow && space == ir::Space::global) {
      index_bits_ = ir::index_bits_of(b_.kernel());
    }
    bool needs_atomics = options.all_atomic;
    unsigned bytes = widest_bytes;
    bool is_written = false;
    bool holds_floats = space != ir::Space::constant;
    for (const Access& access : root.accesses) {
      const bool is_partial = access.alignment < word_bytes;
      bytes = std::min(bytes, std::max(access.alignment, word_bytes));
      is_written |= !access.only_reads();
      needs_atomics |= access.is_atomic() || (is_partial && !access.only_reads());
      holds_floats &= !is_partial && mlir::getElementTypeOrSelf(access.type).isF32();
    }
    is_atomic_ = is_written && needs_atomics && space != ir::Space::local;
    element_ = word_ = b_.getI32Type();
    if (is_atomic_ && options.has_halves && !options.all_atomic &&
        llvm::all_of(root.accesses, std::mem_fn(&Access::moves_half_floats))) {
      is_atomic_ = false;
      element_ = b_.getI16Type();
      return;
    }
    if (is_atomic_) return;
    word_ = holds_floats ? b_.getF32Type() : element_;
    // A store to one lane may write the whole vector.
    if (options.has_padded_bindings && space == ir::Space::global && !is_written &&
        root.loads_mostly_vectors())
      bytes = widest_bytes;
    element_ = ir::with_lanes(word_, bytes / word_bytes);
  }

  [[nodiscard]] mlir::Type element() const { return element_; }

  void rewrite(const Access& access) {
    mlir::Operation* op = access.op;
    b_.stand_before(op);
    auto original = llvm::cast<ir::Access>(op);
    guard_ = original.getGuard();
    mlir::Type piece = access.alignment < ir::bytes_of(element_) ? word_ : element_;
    if (access.alignment < word_bytes) piece = b_.getIntegerType(8 * access.alignment);
    const std::uint64_t count = ir::bytes_of(access.type) / ir::bytes_of(piece);
    const Value first = b_.make<arith::AddIOp>(
        b_.make<arith::MulIOp>(b_.resize(original.getIndex(), index_bits_), number(count)),
        b_.make<arith::ShRUIOp>(b_.resize(access.offset, index_bits_),
                                number(llvm::Log2_64(ir::bytes_of(piece)))));
    if (access.is_atomic() && is_atomic_) {
      op->setOperand(0, memory_);
      op->setOperand(1, first);
      return;
    }
    const auto index = [&](std::uint64_t k) -> Value {
      return b_.make<arith::AddIOp>(first, number(k));
    };
    if (access.only_reads()) {
      llvm::SmallVector<Value> pieces;
      for (std::uint64_t k = 0; k < count; ++k) pieces.push_back(load(index(k), piece));
      op->replaceAllUsesWith(convert(pieces, access.type));
    } else {
      const llvm::SmallVector<Value> pieces =
          convert(llvm::cast<ir::StoreOp>(op).getValue(), piece);
      for (std::uint64_t k = 0; k < count; ++k) store(index(k), pieces[k]);
    }
    op->erase();
  }

 private:
  Value number(std::uint64_t value) { return b_.constant(b_.getIntegerType(index_bits_), value); }

  /// A repack where one will do, so that a value that is only moved is never taken apart.
  llvm::SmallVector<Value> convert(mlir::ValueRange values, mlir::Type type) {
    if (values.size() == 1 && ir::bytes_of(values[0].getType()) == ir::bytes_of(type)) {
      return {b_.reinterpret(values[0], type)};
    }
    return ir::regroup(b_, values, type);
  }

  Value atomic(Combiner kind, Value index, Value value) {
    return b_.make<ir::AtomicOp>(memory_, index, guard_, value, kind, ir::Order::relaxed,
                                 ir::SyncScope::device);
  }

  /// Where a piece of less than a word lies: the word's index, and the bits below it.
  std::pair<Value, Value> locate(Value index, mlir::Type piece) {
    const std::uint64_t per_word = word_bytes / ir::bytes_of(piece);
    return {
        b_.make<arith::ShRUIOp>(index, number(llvm::Log2_64(per_word))),
        b_.make<arith::MulIOp>(b_.make<arith::AndIOp>(b_.resize(index, 32), b_.word(per_word - 1)),
                               b_.word(ir::width_of(piece)))};
  }

  Value load(Value index, mlir::Type piece) {
    if (piece != element_ && piece == word_) return load_lane(index);
    if (piece != element_) {
      const auto [place, shift] = locate(index, piece);
      return b_.make<arith::TruncIOp>(piece, b_.make<arith::ShRUIOp>(load(place, word_), shift));
    }
    if (is_atomic_) return atomic(Combiner::load, index, b_.word(0));
    return b_.make<ir::LoadOp>(element_, memory_, index, guard_);
  }

  /// By selects, since a driver may put a vector with a variable index in memory.
  Value load_lane(Value index) {
    const Value vector = load(b_.make<arith::ShRUIOp>(index, number(2)), element_);
    const auto has_bit = [&](std::uint64_t bit) {
      return b_.compare(arith::CmpIPredicate::ne, b_.make<arith::AndIOp>(index, number(bit)),
                        number(0));
    };
    const Value is_odd = has_bit(1);
    const Value low = b_.select(is_odd, b_.lane_of(vector, 1), b_.lane_of(vector, 0));
    const Value high = b_.select(is_odd, b_.lane_of(vector, 3), b_.lane_of(vector, 2));
    return b_.select(has_bit(2), high, low);
  }

  void store(Value index, Value piece) {
    if (piece.getType() != element_) {
      store_in_word(index, piece);
    } else if (is_atomic_) {
      atomic(Combiner::store, index, piece);
    } else {
      b_.make<ir::StoreOp>(memory_, index, guard_, piece);
    }
  }

  void store_in_word(Value index, Value piece) {
    const auto [place, shift] = locate(index, piece.getType());
    const Value ones = b_.word(llvm::maxUIntN(ir::width_of(piece)));
    const Value others = b_.invert(b_.make<arith::ShLIOp>(ones, shift));
    const Value bits = b_.make<arith::ShLIOp>(b_.resize(piece, 32), shift);
    if (is_atomic_) {
      atomic(Combiner::bit_and, place, others);
      atomic(Combiner::bit_or, place, bits);
    } else {
      store(place,
            b_.make<arith::OrIOp>(b_.make<arith::AndIOp>(load(place, element_), others), bits));
    }
  }

  ir::Builder& b_;
  Value memory_;
  mlir::Type element_;
  mlir::Type word_;  ///< The element's lane, unless that has 16 bits.
  unsigned index_bits_ = 32;
  bool is_atomic_ = false;
  Value guard_;  ///< Of the access that is being rewritten.
};

void add_buffers(ir::Builder& b, std::vector<Root>& roots) {
  ir::Kernel kernel = b.kernel();
  std::map<unsigned, Root> groups;
  for (unsigned k = 0; k < kernel.getNumArguments(); ++k) {
    const mlir::BlockArgument buffer = kernel.getArgument(k);
    if (!llvm::isa<ir::MemoryType>(buffer.getType())) break;
    Root& root = groups.try_emplace(ir::alias_group_of(buffer), Root{buffer, {}}).first->second;
    root.add(buffer, b.append_argument(b.getI32Type()));
  }
  for (Root& root : llvm::make_second_range(groups)) roots.push_back(std::move(root));
}

void add_addressed_buffers(ir::Builder& b, std::vector<Root>& roots) {
  ir::Kernel kernel = b.kernel();
  for (unsigned k = 0; k < kernel.getNumArguments(); ++k) {
    const mlir::BlockArgument buffer = kernel.getArgument(k);
    if (!llvm::isa<ir::MemoryType>(buffer.getType())) break;
    const Value offset = b.append_argument(b.getI32Type());
    roots.push_back({buffer, {}});
    roots.back().add(buffer,
                     ir::alignment_of(buffer) < word_bytes ? offset : b.constant_like(offset, 0));
  }
}

/// Each run of overlapping arrays grows its lowest to cover them all. A flag or a counter stands
/// apart if there is room, since it would turn a tile of vectors into words or atomics.
void add_shared_arrays(ir::Builder& b, std::vector<Root>& roots, std::uint64_t max_bytes) {
  const auto start_of = [](ir::SharedOp array) { return array.getOffset().value_or(0); };
  auto arrays = llvm::to_vector(b.kernel().getOps<ir::SharedOp>());
  llvm::sort(arrays, [&](ir::SharedOp x, ir::SharedOp y) {
    return start_of(x) != start_of(y) ? start_of(x) < start_of(y) : x->isBeforeInBlock(y);
  });
  // Each variable may be padded to a vector.
  std::uint64_t taken = ir::shared_bytes_of(b.kernel()) + (widest_bytes * arrays.size());
  for (ir::SharedOp& array : arrays) {
    if (array.getBytes() > widest_bytes || taken + widest_bytes > max_bytes) continue;
    taken += widest_bytes;
    roots.push_back({array, {}});
    roots.back().add(std::exchange(array, {}), b.word(0));
  }
  llvm::erase(arrays, ir::SharedOp());
  ir::SharedOp lowest;
  for (ir::SharedOp array : arrays) {
    if (!lowest || start_of(array) >= start_of(lowest) + lowest.getBytes()) {
      lowest = array;
      lowest->moveBefore(&b.kernel().front().front());
      roots.push_back({lowest, {}});
    }
    const std::uint64_t offset = start_of(array) - start_of(lowest);
    lowest.setBytes(std::max(lowest.getBytes(), offset + array.getBytes()));
    roots.back().add(array, b.word(offset));
  }
}

void add_private_arrays(ir::Builder& b, std::vector<Root>& roots) {
  const Value no_offset = b.word(0);
  b.kernel().walk([&](mlir::Operation* op) {
    if (!llvm::isa<ir::LocalOp, ir::TableOp>(op)) return;
    roots.push_back({op->getResult(0), {}});
    roots.back().add(op->getResult(0), no_offset);
  });
}

}  // namespace

void type_memory(ir::Kernel kernel, MemoryTyping options) {
  ir::Builder b(kernel);
  std::vector<Root> roots;
  using enum MemoryTyping::Scope;
  if (options.scope != narrow) add_shared_arrays(b, roots, options.max_shared_bytes);
  if (options.scope == all) add_buffers(b, roots);
  if (options.scope == narrow) add_addressed_buffers(b, roots);
  if (options.scope != shared) add_private_arrays(b, roots);
  std::erase_if(roots, [&](const Root& root) {
    return options.scope == narrow && llvm::none_of(root.accesses, [](const Access& access) {
             return has_narrow_lanes(access.type);
           });
  });
  for (const Root& root : roots) {
    Retyping retyping(b, root, options);
    for (const Access& access : root.accesses) retyping.rewrite(access);
    if (auto local = root.memory.getDefiningOp<ir::LocalOp>()) {
      local.setCount(llvm::divideCeil(local.getCount() * ir::bytes_of(local.getElement()),
                                      ir::bytes_of(retyping.element())));
      local.setElement(retyping.element());
    }
  }
}

}  // namespace cubist::shader
