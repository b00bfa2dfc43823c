// The part of Operations that imports slices, places and atomics.
// A slice is a root memory with an offset and a length, both counted in its element type.

#include <atomic>
#include <bit>

#include "compiler/import/arithmetic.hpp"
#include "compiler/import/operations.hpp"
#include "compiler/import/units.hpp"
#include "compiler/ir/trailing_zeros.hpp"
#include "cubist/lang/atomic.hpp"
#include "trace/record/hints.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
using cubist::detail::AtomicMode;
using cubist::detail::Combine;
using mlir::Value;
using trace::Op;
using trace::OpId;

/// `Bool` takes a byte in memory.
Type stored(Type type) { return type.is_bool() ? type.with_element(Element::u8) : type; }

/// Drops the half of an order that means nothing to a load or a store.
Order order_of(AtomicMode mode) {
  const auto order = static_cast<std::memory_order>(mode.order);
  if (order == std::memory_order_seq_cst) return Order::seq_cst;
  if (order == std::memory_order_relaxed) return Order::relaxed;
  const bool acquires = order != std::memory_order_release && mode.combine != Combine::store;
  const bool releases =
      (order == std::memory_order_release || order == std::memory_order_acq_rel) &&
      mode.combine != Combine::load;
  if (acquires) return releases ? Order::acq_rel : Order::acquire;
  return releases ? Order::release : Order::relaxed;
}

SyncScope scope_of(AtomicMode mode) {
  return mode.scope == Scope::cube ? SyncScope::cube : SyncScope::device;
}

}  // namespace

bool Operations::import_memory(OpId id) {
  switch (record_[id].op) {
    case Op::buffer: {
      const Value buffer = b_.kernel().getArgument(record_[id].immediate);
      meanings_[id] = {
          .value = {}, .length = {b_.make<LengthOp>(index_type(), buffer)}, .memory = buffer};
      return true;
    }
    case Op::shared:
    case Op::local:
    case Op::constants: import_array(id); return true;
    case Op::free_shared:
      if (record_[operand(id, 0)].op != Op::shared) {
        fail(id, "free_shared needs the whole array that shared() gave");
      }
      freed_[meanings_[operand(id, 0)].memory] = record_[id].where;
      return true;
    case Op::subslice: import_subslice(id); return true;
    case Op::reinterpret: import_reinterpret(id); return true;
    case Op::element:
    case Op::lane: import_place(id); return true;
    case Op::fence: import_fence(id); return true;
    default: return false;
  }
}

void Operations::import_array(OpId id) {
  const trace::Operation& operation = record_[id];
  const mlir::Type element = type_of(stored(operation.type));
  const auto memory_in = [&](Space space) { return MemoryType::get(b_.getContext(), space); };
  std::uint64_t length = operation.immediate;
  Value& memory = meanings_[id].memory;
  if (operation.op == Op::shared) {
    if (memory) return;                  // an unrolled loop is imported more than once
    const std::uint64_t alignment = 16;  // for the widest access, whatever `as` makes of the array
    memory = b_.make_at_entry<SharedOp>(memory_in(Space::shared), length * bytes_of(element),
                                        alignment, nullptr);
  } else if (operation.op == Op::local) {
    const Builder::InsertionGuard position(b_);
    if (guard_ != nullptr) b_.setInsertionPoint(guard_);
    memory = b_.make<LocalOp>(memory_in(Space::local), length, element);
  } else {
    const std::string& bytes = record_.blobs[operation.immediate];
    length = bytes.size() / bytes_of(element);
    memory = b_.make_at_entry<TableOp>(
        memory_in(Space::constant),
        llvm::ArrayRef(reinterpret_cast<const std::int8_t*>(bytes.data()), bytes.size()));
  }
  meanings_[id].length = {b_.constant(index_type(), length)};
  if (passes_product(id)) {
    const Builder::InsertionGuard position(b_);
    b_.setInsertionPointAfterValue(memory);
    high_arrays_[memory] = b_.clone(*memory.getDefiningOp())->getResult(0);
  }
}

/// At least as wide as `Index`. A negative one, read as unsigned, is past any length.
Value Operations::read_subscript(OpId id) {
  const Value value = read(id);
  const unsigned bits = std::max<unsigned>(width_of(value), record_.signature.index_bits);
  return b_.resize(value, bits, record_[id].type.is_signed_integer());
}

/// Both factors are powers of two.
Value Operations::scale(Value count, std::uint64_t times, std::uint64_t per) {
  if (times == per) return count;
  if (times > per) return b_.make<arith::MulIOp>(count, b_.constant_like(count, times / per));
  return b_.make<arith::DivUIOp>(count, b_.constant_like(count, per / times));
}

Value Operations::to_offset_units(Value index, OpId slice) {
  const std::uint64_t piece = meanings_[slice].piece_bytes;
  return piece == 0 ? index : scale(index, bytes_of(type_of(record_[slice].type)), piece);
}

/// From the start of the whole buffer or array, in steps of `per` bytes.
Value Operations::start_of_slice(OpId slice, std::uint64_t per) {
  const Meaning& meaning = meanings_[slice];
  if (!meaning.value.value) return b_.constant(index_type(), 0);
  const std::uint64_t piece = meaning.piece_bytes;
  return scale(get(meaning.value), piece != 0 ? piece : bytes_of(type_of(record_[slice].type)),
               per);
}

void Operations::import_subslice(OpId id) {
  const Meaning whole = meanings_[operand(id, 0)];
  const unsigned index_bits = record_.signature.index_bits;
  const auto at_most = [&](Value value, Value limit) {
    return b_.resize(b_.make<arith::MinUIOp>(value, b_.resize(limit, width_of(value))), index_bits);
  };
  const Value start = read_subscript(operand(id, 1));
  const Value length = get(whole.length);
  const Value rest = b_.make<arith::SubIOp>(length, at_most(start, length));
  // The offset is not clamped, so that it keeps its stride: past the end the length is 0 anyway.
  Value offset = to_offset_units(b_.resize(start, index_bits), operand(id, 0));
  if (whole.value.value) offset = b_.make<arith::AddIOp>(get(whole.value), offset);
  meanings_[id] = {keep(offset), keep(at_most(read_subscript(operand(id, 2)), rest)), whole.memory,
                   whole.piece_bytes};
}

void Operations::import_reinterpret(OpId id) {
  const Meaning whole = meanings_[operand(id, 0)];
  if (space_of(whole.memory) == Space::local) {
    fail(id, "a local array cannot be seen as another type: use bit_cast on its elements");
  }
  const std::uint64_t from = bytes_of(type_of(record_[operand(id, 0)].type));
  const std::uint64_t to = bytes_of(type_of(record_[id].type));
  meanings_[id] = {{}, keep(scale(get(whole.length), from, to)), whole.memory};
  const Value offset = whole.value.value ? get(whole.value) : b_.constant(index_type(), 0);
  const std::uint64_t unit = whole.piece_bytes != 0 ? whole.piece_bytes : from;
  const bool is_promised = (record_[id].immediate & trace::hint::trusted) != 0;
  if (is_promised) b_.make<ExpectAlignedOp>(whole.memory, scale(offset, unit, 1), to, false);
  if (!whole.value.value) return;
  // The offset is a multiple of this. A promise is of the address, which a sub-buffer shifts.
  const unsigned zeros = std::min<unsigned>(known_trailing_zeros(offset), std::countr_zero(to));
  std::uint64_t step = unit << zeros;
  if (const std::uint64_t alignment = alignment_of(whole.memory); is_promised)
    step = std::max(step, alignment < 16 ? alignment : to);
  meanings_[id].piece_bytes = step < to ? step : 0;
  meanings_[id].value = keep(scale(offset, unit, std::min(step, to)));
}

void Operations::import_place(OpId id) {
  meanings_[id].value = keep(read_subscript(operand(id, 1)));
  axis_bounds_.erase(id);  // an unrolled loop is imported more than once
  for (std::size_t k = 2; k < record_[id].operand_count; ++k) {
    const Slot bound = keep(read_subscript(operand(id, k)));
    axis_bounds_[id].push_back(bound);
  }
}

Value Operations::check_index(OpId access, Value index, OpId subscript, Value length) {
  if (record_[access].bounds == trace::Bounds::masked)
    return b_.compare(Builder::Predicate::ult, index, b_.resize(length, width_of(index)));
  const Value in_bounds =
      b_.make<InBoundsOp>(index, length, record_[subscript].type.is_signed_integer());
  return record_.checks(access) ? in_bounds : b_.boolean(true);
}

Value Operations::check_bounds(OpId place, Value length) {
  Value guard;
  const auto require = [&](Value index, std::size_t subscript, Value limit) {
    const Value check = check_index(place, index, operand(place, subscript), limit);
    guard = guard ? b_.make<arith::AndIOp>(guard, check) : check;
  };
  const auto axes = axis_bounds_.lookup(place);
  for (std::size_t k = 0; k < axes.size(); k += 2) {
    const Value coordinate = get(axes[k]);
    require(coordinate, k + 2, get(axes[k + 1]));
  }
  const bool axes_suffice = trace::ElementMode::unpack(record_[place].immediate).axes_suffice;
  if (!axes_suffice || !guard) require(get(meanings_[place].value), 1, length);
  return guard;
}

Value Operations::check_lane(OpId lane) {
  const int width = record_[operand(lane, 0)].type.width;
  if (const auto index = constant_integer(meanings_[lane].value.value);
      index && std::cmp_less(*index, width)) {
    return b_.boolean(true);
  }
  return check_bounds(lane, b_.constant(index_type(), width));
}

/// Whether the place has an address of its own. A lane of a local array's element has none.
bool Operations::is_in_memory(OpId id) const {
  if (record_[id].op != Op::lane) return record_[id].op == Op::element;
  const OpId vector = operand(id, 0);
  return record_[vector].op == Op::element &&
         space_of(meanings_[operand(vector, 0)].memory) != Space::local;
}

Operations::Address Operations::address_of(OpId place) {
  const OpId parent = operand(place, 0);
  Value index = b_.resize(get(meanings_[place].value), record_.signature.index_bits);
  if (record_[place].op == Op::lane) {
    const Address vector = address_of(parent);
    const std::uint64_t lane_bytes = bytes_of(type_of(record_[place].type));
    const std::uint64_t vector_unit =
        vector.piece_bytes != 0 ? vector.piece_bytes : bytes_of(type_of(record_[parent].type));
    const std::uint64_t unit = std::min(lane_bytes, vector_unit);
    const Value first = scale(vector.index, vector_unit, unit);
    index = b_.make<arith::AddIOp>(first, scale(index, lane_bytes, unit));
    return {vector.memory, index, b_.make<arith::AndIOp>(vector.guard, check_lane(place)),
            unit < lane_bytes ? unit : 0};
  }
  const Meaning& slice = meanings_[parent];
  if (const auto freed = freed_.find(slice.memory); freed != freed_.end()) {
    fail(place,
         "this shared array is used after free_shared at " + trace::to_string(freed->second));
  }
  if (const std::uint64_t piece = trace::ElementMode::unpack(record_[place].immediate).piece_bytes)
    return {slice.memory, index, check_bounds(place, get(slice.length)), piece, true};
  index = to_offset_units(index, parent);
  if (slice.value.value) index = b_.make<arith::AddIOp>(get(slice.value), index);
  return {slice.memory, index, check_bounds(place, get(slice.length)), slice.piece_bytes};
}

Value Operations::read_place(OpId place) {
  const Type type = record_[place].type;
  const mlir::Location user = b_.getLoc();
  locate(place);
  Value value;
  if (is_in_memory(place)) {
    value = load(address_of(place), type_of(stored(type)));
    value = build_cast(b_, value, stored(type).element, type.element);
  } else if (record_[operand(place, 0)].type.width == 1) {
    value = read(operand(place, 0));
    value = b_.select(check_lane(place), value, b_.constant_like(value, 0));
  } else {
    check_lane(place);
    value = read(operand(place, 0));
    value = b_.make<ExtractOp>(value, get(meanings_[place].value));
  }
  b_.setLoc(user);
  return value;
}

void Operations::write(OpId target, Value value) {
  const Type type = record_[target].type;
  if (is_in_memory(target)) {
    locate(target);
    const Address address = address_of(target);
    store(address, build_cast(b_, value, type.element, stored(type).element));
  } else if (record_[target].op == Op::lane) {
    locate(target);
    const OpId vector = operand(target, 0);
    const Value in_bounds = check_lane(target);
    const Value before = read(vector);
    write(vector, record_[vector].type.width == 1
                      ? b_.select(in_bounds, value, before)
                      : b_.make<InsertOp>(value, before, get(meanings_[target].value)));
  } else {
    b_.set(meanings_[target].value.value, value);
  }
}

Value Operations::import_atomic(OpId id) {
  const trace::Operation& operation = record_[id];
  const AtomicMode mode = AtomicMode::unpack(operation.immediate);
  Value value = read(operand(id, 1));
  const Address address = whole_address_of(operand(id, 0));
  // A shader updates the whole word around a narrower element.
  if (const std::size_t bytes = std::max<std::size_t>(operation.type.bytes(), 4);
      alignment_of(address.memory) < bytes) {
    fail(id, "this atomic is in a sub-buffer that is not aligned for " + operation.type.name() +
                 ": start the sub-buffer at a multiple of " + std::to_string(bytes) + " bytes");
  }
  if (operation.op == Op::compare_exchange) {
    const mlir::Type bits = b_.getIntegerType(width_of(value));
    const Value expected = b_.reinterpret(value, bits);
    const Value desired = b_.reinterpret(read(operand(id, 2)), bits);
    return b_.reinterpret(
        b_.make<CompareExchangeOp>(address.memory, address.index, address.guard, expected, desired,
                                   order_of(mode), scope_of(mode)),
        value.getType());
  }
  if (operation.type.bytes() == 2) {  // the language makes loops of all but loads and stores
    const Value bits = b_.reinterpret(value, b_.getI16Type());
    return b_.reinterpret(
        b_.make<AtomicOp>(address.memory, address.index, address.guard, bits,
                          to_ir(mode.combine, operation.type), order_of(mode), scope_of(mode)),
        value.getType());
  }
  if (mode.combine == Combine::sub)
    value = build_lanewise(b_, Op::neg, operation.type.element, 0, value);
  return b_.make<AtomicOp>(address.memory, address.index, address.guard, value,
                           to_ir(mode.combine, operation.type), order_of(mode), scope_of(mode));
}

void Operations::import_fence(OpId id) {
  const AtomicMode mode = AtomicMode::unpack(record_[id].immediate);
  if (order_of(mode) != Order::relaxed) b_.make<FenceOp>(order_of(mode), scope_of(mode));
}

}  // namespace cubist::ir
