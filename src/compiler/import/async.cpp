// The part of Operations that imports what async.td defines.

#include <bit>

#include "compiler/import/operations.hpp"
#include "cubist/detail/async_shapes.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
using cubist::detail::BoxShape;
using cubist::detail::PanelShape;
using cubist::detail::WarpgroupProduct;
using mlir::Value;
using trace::Op;
using trace::OpId;

/// The swizzle is a function of the address, so a tile must be aligned to its period.
void align_for_swizzle(Value memory, unsigned swizzle_bytes) {
  auto array = memory.getDefiningOp<SharedOp>();
  array.setAlignment(std::max<std::uint64_t>({array.getAlignment(), 128, 8UL * swizzle_bytes}));
}

}  // namespace

bool Operations::import_async(OpId id) {
  const trace::Operation& operation = record_[id];
  const auto number = static_cast<std::uint32_t>(operation.immediate);
  switch (operation.op) {
    case Op::copy_async: import_copy(id); break;
    case Op::async_commit:
      if (features_.has(Feature::async_copy)) b_.make<AsyncCommitOp>(static_cast<Pending>(number));
      break;
    case Op::async_wait:
      if (features_.has(Feature::async_copy))
        b_.make<AsyncWaitOp>(static_cast<Pending>(number % 4), number / 4);
      break;
    case Op::async_fence: b_.make<AsyncFenceOp>(); break;
    case Op::init_barriers:
      b_.make<InitBarriersOp>(meanings_[operand(id, 0)].memory,
                              static_cast<std::uint32_t>(record_[operand(id, 0)].immediate),
                              number);
      break;
    case Op::arrive:
    case Op::await_phase: import_barrier_use(id); break;
    case Op::named_barrier: import_named_barrier(id); break;
    case Op::load_box:
    case Op::store_box: import_box(id); break;
    case Op::warpgroup_multiply: import_product(id); break;
    case Op::store_matrices: import_matrix_rows(id); break;
    case Op::set_registers: b_.make<SetRegistersOp>(number); break;
    case Op::start_early:
      if (features_.has(Feature::early_start))
        b_.kernel()->setAttr(starts_early_attribute, b_.getUnitAttr());
      break;
    case Op::cluster: import_cluster(id); break;
    case Op::cluster_barrier: b_.make<ClusterBarrierOp>(); break;
    case Op::remote_arrive:
    case Op::remote_load:
    case Op::remote_store: import_remote(id); break;
    case Op::inline_ptx: import_ptx(id); break;
    default: return false;
  }
  return true;
}

Value Operations::check_extent(OpId access, Value index, Value length) {
  const Value in_bounds = b_.make<InBoundsOp>(index, length, false);
  return record_.checks(access) ? in_bounds : b_.boolean(true);
}

OpId Operations::shared_place_of(OpId user) {
  const OpId place = operand(user, 0);
  if (record_[place].op != Op::element || record_[place].type.is_bool() ||
      space_of(meanings_[operand(place, 0)].memory) != Space::shared) {
    fail(user,
         "this needs an element of a shared array of numbers, as in stage[i], and not a copy "
         "of one");
  }
  return place;
}

Operations::Address Operations::start_of(OpId access, OpId slice, std::uint64_t needed_bytes) {
  const Meaning& meaning = meanings_[slice];
  const std::uint64_t element_bytes = bytes_of(type_of(record_[slice].type));
  const Value guard =
      needed_bytes == 0
          ? b_.boolean(true)
          : check_extent(access, b_.constant(index_type(), needed_bytes / element_bytes - 1),
                         get(meaning.length));
  return {meaning.memory, start_of_slice(slice, 1), guard};
}

void Operations::import_copy(OpId id) {
  const Address to = address_of(shared_place_of(id));
  const OpId source = operand(id, 1);
  if (record_[source].op != Op::element ||
      space_of(meanings_[operand(source, 0)].memory) != Space::global) {
    fail(id, "copy_async copies an element of a buffer, as in input[i], and not a copy of one");
  }
  const mlir::Type type = type_of(record_[source].type);
  const auto bytes = static_cast<std::uint32_t>(bytes_of(type));
  const Address from = address_of(source);
  const auto copy_now = [&] { store(to, load(from, type)); };
  if (!features_.has(Feature::async_copy) || bytes < 4 || bytes > 16 ||
      alignment_of(from.memory) < bytes) {
    return copy_now();
  }
  const auto [whole_to, to_is_whole] = as_whole(to, bytes);
  const auto [whole_from, from_is_whole] = as_whole(from, bytes);
  const auto start_copy = [&] {
    b_.make<CopyAsyncOp>(to.memory, whole_to.index, to.guard, from.memory, whole_from.index,
                         from.guard, bytes);
  };
  if (to.piece_bytes == 0 && from.piece_bytes == 0) return start_copy();
  b_.branch(b_.make<arith::AndIOp>(to_is_whole, from_is_whole), start_copy, copy_now);
}

void Operations::import_barrier_use(OpId id) {
  const Address barrier = shared_address_of(id);
  const Value number = record_[id].operand_count > 1 ? read(operand(id, 1)) : nullptr;
  if (record_[id].op == Op::arrive) {
    b_.make<ArriveOp>(barrier.memory, barrier.index, barrier.guard, number);
  } else {
    b_.make<AwaitPhaseOp>(barrier.memory, barrier.index, barrier.guard,
                          b_.make<arith::AndIOp>(number, b_.constant_like(number, 1)));
  }
}

void Operations::import_named_barrier(OpId id) {
  const Value name = read(operand(id, 0));
  // Barrier 0 is that of `sync_cube`.
  if (const std::uint64_t known = constant_integer(name).value_or(1); known - 1 >= 15) {
    fail(id, "the id of a NamedBarrier is from 1 to 15, not " + std::to_string(known));
  }
  const Value guard = check_extent(id, b_.make<arith::SubIOp>(name, b_.constant_like(name, 1)),
                                   b_.constant_like(name, 15));
  const auto immediate = static_cast<std::uint32_t>(record_[id].immediate);
  b_.make<NamedBarrierOp>(b_.resize(name, 32), guard, immediate / 2, immediate % 2 != 0);
}

void Operations::import_matrix_rows(OpId id) {
  const Address row = shared_address_of(id);
  const Value words = read(operand(id, 1));
  Value all_fit = b_.boolean(true);
  if (record_.checks(id)) {
    const Value misses = b_.make<BallotOp>(b_.invert(row.guard));
    all_fit = b_.compare(Builder::Predicate::eq, misses, b_.constant_like(misses, 0));
  }
  b_.branch(all_fit, [&] { b_.make<StoreMatricesOp>(row.memory, row.index, words); });
}

void Operations::import_box(OpId id) {
  const auto shape = std::bit_cast<BoxShape>(record_[id].immediate);
  const auto element_bytes =
      static_cast<std::uint32_t>(bytes_of(type_of(record_[operand(id, 0)].type)));
  llvm::SmallVector<std::int32_t> box;
  std::uint64_t bytes = element_bytes;
  for (const std::uint8_t last : std::span(shape.last).first(shape.rank)) {
    bytes *= box.emplace_back(last + 1);
  }
  Address stage = start_of(id, operand(id, 1), bytes);
  if (space_of(stage.memory) != Space::shared) fail(id, "a box lies in a shared array");
  align_for_swizzle(stage.memory, shape.swizzle_bytes);

  std::size_t next = 2;
  const auto read_each_axis = [&] {
    return llvm::map_to_vector(box, [&](auto) { return read(operand(id, next++)); });
  };
  const auto extents = read_each_axis();
  const auto strides = read_each_axis();
  const auto corner = read_each_axis();
  const Value buffer = meanings_[operand(id, 0)].memory;
  if (record_[id].op == Op::store_box) {
    b_.make<StoreBoxOp>(buffer, extents, strides, corner, stage.memory, stage.index, stage.guard,
                        box, element_bytes, shape.swizzle_bytes);
    return;
  }
  const Address barrier = address_of(operand(id, next++));
  const bool is_multicast = next < record_[id].operand_count;
  // A dropped TMA load still completes its bytes on its mbarrier, unless that has the index -1.
  b_.make<LoadBoxOp>(buffer, extents, strides, corner, stage.memory, stage.index,
                     b_.make<arith::AndIOp>(stage.guard, barrier.guard), box, element_bytes,
                     shape.swizzle_bytes, barrier.memory,
                     b_.select(barrier.guard, barrier.index, b_.constant_like(barrier.index, -1)),
                     is_multicast ? read(operand(id, next)) : b_.word(0), is_multicast);
}

void Operations::import_product(OpId id) {
  const auto product = std::bit_cast<WarpgroupProduct>(record_[id].immediate);
  const auto side = [&](OpId slice, PanelShape panels, unsigned outer) {
    if (panels.bytes == 0) return start_of(id, slice, 0);
    const unsigned element_bytes = record_[slice].type.bytes();
    const unsigned depth_bytes = 32U * product.steps;
    const std::uint64_t rows = panels.rows_are_depth ? depth_bytes / element_bytes : outer;
    const std::uint64_t count =
        (panels.rows_are_depth ? outer * element_bytes : depth_bytes) / panels.bytes;
    const Address start =
        start_of(id, slice, (((count - 1) * 8 * panels.row_groups) + rows) * panels.bytes);
    align_for_swizzle(start.memory, panels.bytes);
    return start;
  };
  const Address a = side(operand(id, 1), product.a, 64);
  const Address b = side(operand(id, 2), product.b, 8U * product.column_groups);
  const auto element_of = [&](std::size_t k) { return record_[operand(id, k)].type.lane().name(); };
  b_.make<WarpgroupMultiplyOp>(meanings_[operand(id, 0)].memory, a.memory, a.index, b.memory,
                               b.index, read(operand(id, 3)),
                               b_.make<arith::AndIOp>(a.guard, b.guard), record_[id].immediate,
                               element_of(1), element_of(2));
}

void Operations::import_cluster(OpId id) {
  const Kernel kernel = b_.kernel();
  const std::uint64_t size = record_[id].immediate;
  if (kernel->hasAttr(cluster_size_attribute) && cluster_size_of(kernel) != size) {
    fail(id, "this cluster has " + std::to_string(size) + " cubes, but an earlier one has " +
                 std::to_string(cluster_size_of(kernel)));
  }
  kernel->setAttr(cluster_size_attribute, b_.getI64IntegerAttr(static_cast<std::int64_t>(size)));
}

void Operations::import_remote(OpId id) {
  const Address place = shared_address_of(id);
  const Value given = read_subscript(operand(id, 1));
  const Value guard = b_.make<arith::AndIOp>(
      place.guard, check_index(id, given, operand(id, 1),
                               b_.constant(index_type(), cluster_size_of(b_.kernel()))));
  const Value rank = b_.resize(given, 32);
  if (record_[id].op == Op::remote_arrive) {
    b_.make<RemoteArriveOp>(place.memory, place.index, guard, rank);
  } else if (record_[id].op == Op::remote_store) {
    b_.make<RemoteStoreOp>(place.memory, place.index, guard, rank, read(operand(id, 2)));
  } else {
    define(id, b_.make<RemoteLoadOp>(type_of(record_[id].type), place.memory, place.index, guard,
                                     rank));
  }
}

void Operations::import_ptx(OpId id) {
  const trace::Operation& operation = record_[id];
  llvm::SmallVector<Value> inputs;
  for (const OpId input : record_.operands(operation)) {
    const Type type = record_[input].type;
    if (const Value memory = meanings_[input].memory) {
      if (space_of(memory) > Space::shared) fail(id, "PTX takes buffers and shared arrays only");
      llvm::append_values(inputs, memory, start_of(id, input, 0).index);
    } else if (type.width > 1 || (!type.is_bool() && type.bytes() == 1)) {
      fail(id, "PTX has no register for " + type.name());
    } else {
      inputs.push_back(read(input));
    }
  }
  const bool has_result = operation.type != Type{Element::u8};
  auto ptx = b_.make<InlinePtxOp>(has_result ? type_of(operation.type) : nullptr,
                                  record_.blobs[operation.immediate], inputs);
  if (has_result) define(id, ptx.getResult());
}

}  // namespace cubist::ir
