#include "compiler/shader/spirv/arguments.hpp"

namespace cubist::spirv {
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

Arguments::Arguments(Writer& writer, const shader::Shader& shader) : w_(writer) {
  std::vector<Field> fields = list_fields(shader);
  abi::sort_fields(fields, {Kind::address, Kind::length, Kind::scalar, Kind::cube_count,
                            Kind::first_cube, Kind::table, Kind::zero});
  // The wide ones come first, which leaves no gaps.
  for (const bool is_wide : {true, false}) {
    for (const Field& field : fields) {
      if ((field.bytes == 8) == is_wide) layout_.add(field.kind, field.number, field.bytes);
    }
  }
  layout_.by_address = layout_.bytes > writer.profile().max_push_bytes;
  if (!fields.empty()) declare_block();
  reload();

  for (const mlir::BlockArgument argument : shader.kernel().getArguments()) {
    if (argument.use_empty() || llvm::isa<ir::MemoryType>(argument.getType())) continue;
    const Field field = shader.field_of(argument);
    scalars_[argument] = field.kind == Kind::zero ? opaque_zero()
                         : field.kind == Kind::offset
                             ? align_to_word(word_aligned_.emplace_back(field.number))
                             : get(field.kind, field.number, argument.getType());
  }
}

Value Arguments::opaque_zero() {
  const Value zero = words(Kind::zero, 0);
  if (!w_.works_around(Workaround::mix_cube_position_into_zero)) return zero;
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

std::vector<Field> Arguments::list_fields(const shader::Shader& shader) {
  ir::Kernel kernel = shader.kernel();
  std::vector<Field> fields;
  const unsigned index_bytes = ir::index_bits_of(kernel) / 8;
  const auto add = [&](Kind kind, unsigned number, std::uint64_t bytes) {
    if (values_.try_emplace({kind, number}).second)
      fields.push_back({kind, number, 0, bytes > 4 ? 8U : 4U});
  };
  if (!kernel.getArguments().back().use_empty()) add(Kind::zero, 0, 4);
  unsigned scalars = 0;
  for (const mlir::BlockArgument argument : kernel.getArguments().take_front(shader.parameters)) {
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
  kernel->getParentOp()->walk([&](ir::TableOp table) {
    constexpr std::size_t widest_access = 32;
    add(Kind::table, 0, 8);
    table_offsets_[table] = table_.size();
    llvm::append_range(table_, table.getBytes());
    table_.resize(llvm::alignTo(table_.size() + 1, widest_access));
  });
  return fields;
}

void Arguments::declare_block() {
  block_type_ = block_of(w_, layout_.fields);
  push_constants_ =
      w_.variable(spv::StorageClass::PushConstant,
                  layout_.by_address ? block_of(w_, Field{Kind::address, 0, 0, 8}) : block_type_);
}

void Arguments::reload() {
  auto storage = spv::StorageClass::PushConstant;
  Id block = push_constants_;
  if (layout_.by_address) {
    const Value address = load_member(w_, storage, block, 0, 8);
    storage = spv::StorageClass::PhysicalStorageBuffer;
    w_.require(spv::Capability::PhysicalStorageBufferAddresses);
    block = w_.value(OpBitcast, w_.pointer_to(storage, block_type_), {address});
  }
  for (const auto [k, field] : llvm::enumerate(layout_.fields)) {
    values_[{field.kind, field.number}] = load_member(w_, storage, block, k, field.bytes);
  }
  for (const unsigned buffer : word_aligned_) align_to_word(buffer);
}

Value Arguments::get(Field::Kind kind, unsigned number, mlir::Type type) const {
  const Value all = words(kind, number);
  const Value whole = w_.reinterpret(all, w_.integers(8 * ir::bytes_of(all.type)));
  return w_.reinterpret(w_.resize(whole, width_of(type)), type);
}

}  // namespace cubist::spirv
