#include "compiler/shader/spirv/arguments.hpp"

#include <algorithm>
#include <span>
#include <tuple>

namespace cubist::vulkan {
namespace {

using enum spv::Op;
using Kind = Field::Kind;

mlir::Type words_of(const Writer& w, unsigned bytes) {
  return ir::with_lanes(w.integers(32), bytes / 4);
}

Id block_of(Writer& w, llvm::ArrayRef<Field> fields) {
  Words members;
  for (const Field& field : fields) members.emplace_back(w.type_of(words_of(w, field.bytes)));
  const Id block = w.distinct_type(OpTypeStruct, members);
  w.decorate(block, spv::Decoration::Block);
  for (const auto [k, field] : llvm::enumerate(fields))
    w.decorate_member(block, k, spv::Decoration::Offset, {field.offset});
  return block;
}

Value load_member(Writer& w, spv::StorageClass storage, Id block, std::size_t member,
                  unsigned bytes) {
  const mlir::Type type = words_of(w, bytes);
  const Id pointer =
      w.value(OpAccessChain, w.pointer_to(storage, w.type_of(type)), {block, w.word(member)});
  if (storage == spv::StorageClass::PushConstant) return w.make(OpLoad, type, {pointer});
  return w.make(OpLoad, type, {pointer, spv::MemoryAccessMask::Aligned, bytes});
}

}  // namespace

Arguments::Arguments(Writer& writer, ir::Kernel kernel, unsigned parameters) : w_(writer) {
  list_fields(kernel, parameters);
  std::ranges::sort(layout_.fields, {}, [](const Field& field) {
    return std::tuple(field.bytes != 8, field.kind, field.number);
  });
  for (Field& field : layout_.fields) {
    field.offset = layout_.bytes;
    layout_.bytes += field.bytes;
  }
  layout_.is_spilled = layout_.bytes > writer.processor().max_push_bytes;
  if (!layout_.fields.empty()) load_fields();

  const unsigned buffers = llvm::count_if(kernel.getArgumentTypes(), llvm::IsaPred<ir::MemoryType>);
  for (const mlir::BlockArgument argument : kernel.getArguments().drop_front(buffers)) {
    if (argument.use_empty()) continue;
    const unsigned number = argument.getArgNumber();
    if (number < parameters) {
      scalars_[argument] = get(Kind::scalar, number - buffers, argument.getType());
    } else {
      scalars_[argument] = argument == kernel.getArguments().back()
                               ? hidden_zero()
                               : align_to_word(number - parameters);
    }
  }
}

Value Arguments::hidden_zero() {
  const Value zero = words(Kind::zero, 0);
  if (!w_.processor().is_lavapipe) return zero;
  // Mesa 22 may compile a shader again for the values of its push constants.
  const Value layer =
      w_.make(OpCompositeExtract, zero.type, {w_.builtin(spv::BuiltIn::WorkgroupId, 3), 2});
  return w_.binary(OpBitwiseOr, zero, w_.binary(OpShiftRightLogical, layer, w_.word(31)));
}

Value Arguments::align_to_word(unsigned buffer) {
  Value& address = values_.at({Kind::address, buffer});
  const Value low = w_.make(OpCompositeExtract, w_.integers(32), {address, 0});
  address = w_.binary(OpBitwiseAnd, address, w_.constant(address.type, {~3U, ~0U}));
  return w_.binary(OpBitwiseAnd, low, w_.word(3));
}

void Arguments::list_fields(ir::Kernel kernel, unsigned parameters) {
  const unsigned index_bytes = ir::index_bits_of(kernel) / 8;
  const auto add = [&](Kind kind, unsigned number, std::uint64_t bytes) {
    if (values_.try_emplace({kind, number}).second)
      layout_.fields.push_back({kind, number, bytes > 4 ? 8U : 4U});
  };
  if (!kernel.getArguments().back().use_empty()) add(Kind::zero, 0, 4);
  unsigned scalars = 0;
  for (const mlir::BlockArgument argument : kernel.getArguments().take_front(parameters)) {
    if (!llvm::isa<ir::MemoryType>(argument.getType())) {
      if (!argument.use_empty()) add(Kind::scalar, scalars, ir::bytes_of(argument.getType()));
      ++scalars;
      continue;
    }
    for (mlir::Operation* user : argument.getUsers()) {
      const bool is_length = llvm::isa<ir::LengthOp>(user);
      add(is_length ? Kind::length : Kind::address, argument.getArgNumber(),
          is_length ? index_bytes : 8);
    }
  }
  kernel.walk([&](ir::PositionOp position) {
    const ir::Coordinate which = position.getWhich();
    if (which == ir::Coordinate::unit) return;
    add(which >= ir::Coordinate::count_x ? Kind::cube_count : Kind::first_cube, ir::axis_of(which),
        index_bytes);
  });
  kernel.walk([&](ir::TableOp table) {
    constexpr std::size_t widest_access = 32;
    add(Kind::tables, 0, 8);
    table_offsets_[table] = layout_.tables.size();
    llvm::append_range(layout_.tables,
                       std::as_bytes(std::span(table.getBytes().data(), table.getBytes().size())));
    layout_.tables.resize(llvm::alignTo(layout_.tables.size() + 1, widest_access));
  });
}

void Arguments::load_fields() {
  auto storage = spv::StorageClass::PushConstant;
  const Id type = block_of(w_, layout_.fields);
  Id block =
      w_.variable(storage, layout_.is_spilled ? block_of(w_, Field{Kind::address, 0, 8}) : type);
  if (layout_.is_spilled) {
    const Value address = load_member(w_, storage, block, 0, 8);
    storage = spv::StorageClass::PhysicalStorageBuffer;
    w_.require(spv::Capability::PhysicalStorageBufferAddresses);
    block = w_.value(OpBitcast, w_.pointer_to(storage, type), {address});
  }
  for (const auto [k, field] : llvm::enumerate(layout_.fields)) {
    values_[{field.kind, field.number}] = load_member(w_, storage, block, k, field.bytes);
  }
}

Value Arguments::get(Field::Kind kind, unsigned number, mlir::Type type) const {
  const Value all = words(kind, number);
  const Value whole = w_.reinterpret(all, w_.integers(8 * ir::bytes_of(all.type)));
  return w_.reinterpret(w_.resize(whole, width_of(type)), type);
}

}  // namespace cubist::vulkan
