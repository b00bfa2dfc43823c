#pragma once

// A kernel takes no descriptors. Its push constants hold what it uses of the launch, with buffers
// as device addresses, so they may be of any number, size, offset and type.

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "compiler/shader/spirv/writer.hpp"

namespace cubist::vulkan {

struct Field {
  enum class Kind : std::uint8_t {
    address,     ///< Of a buffer's first element.
    length,      ///< Of a buffer, in elements.
    scalar,      ///< Zero-extended.
    cube_count,  ///< Of the whole grid, along an axis.
    first_cube,  ///< Where this dispatch starts in the grid, along an axis.
    tables,      ///< The address of a copy of `Layout::tables`.
    zero,        ///< 0, which the driver's compiler must not know.
  };
  Kind kind;
  unsigned number;  ///< Among the buffers, the scalars or the axes.
  unsigned bytes;   ///< 4 or 8.
  unsigned offset = 0;
};

struct Layout {
  std::vector<Field> fields;
  std::size_t bytes = 0;
  /// Whether the fields are too many, so that the push constants hold only their address.
  bool is_spilled = false;
  /// The kernel's constant arrays.
  std::vector<std::byte> tables;
};

/// Lays out the fields of a kernel, and loads them at its start.
class Arguments {
 public:
  /// The kernel's first `parameters` arguments are its buffers and its scalars, and its last is the
  /// zero. Any between are the offsets of the buffers in their first words.
  Arguments(Writer& writer, ir::Kernel kernel, unsigned parameters);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// An `i32`, or two of them.
  [[nodiscard]] Value words(Field::Kind kind, unsigned number) const {
    return values_.at({kind, number});
  }
  Value get(Field::Kind kind, unsigned number, mlir::Type type) const;
  /// One that is used, and is no buffer.
  [[nodiscard]] Value get(mlir::BlockArgument argument) const { return scalars_.at(argument); }
  [[nodiscard]] std::size_t offset_of(ir::TableOp table) const { return table_offsets_.at(table); }

 private:
  void list_fields(ir::Kernel kernel, unsigned parameters);
  void load_fields();
  Value hidden_zero();
  /// Moves the buffer's address down to a whole word, and gives the bytes that it has moved.
  Value align_to_word(unsigned buffer);

  Writer& w_;
  Layout layout_;
  std::map<std::pair<Field::Kind, unsigned>, Value> values_;
  llvm::DenseMap<mlir::Value, Value> scalars_;
  llvm::DenseMap<mlir::Operation*, std::size_t> table_offsets_;
};

}  // namespace cubist::vulkan
