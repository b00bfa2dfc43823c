#pragma once

// A kernel takes no descriptors. Its push constants hold what it uses of the launch, with buffers
// as device addresses, so they may be of any number, size, offset and type.

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "backends/vulkan/writer.hpp"

namespace cubist::vulkan {

struct Field {
  enum class Kind : std::uint8_t {
    address,     ///< Of a buffer's first element.
    length,      ///< Of a buffer, in elements.
    scalar,      ///< Zero-extended.
    cube_count,  ///< Of the whole grid, along an axis.
    first_cube,  ///< Where this dispatch starts in the grid, along an axis.
    tables,      ///< The address of a copy of `Layout::tables`.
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
  Arguments(Writer& writer, ir::Kernel kernel);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// An `i32`, or two of them.
  [[nodiscard]] Value words(Field::Kind kind, unsigned number) const {
    return values_.at({kind, number});
  }
  Value get(Field::Kind kind, unsigned number, mlir::Type type) const;
  [[nodiscard]] std::size_t offset_of(ir::TableOp table) const { return table_offsets_.at(table); }

 private:
  void list_fields(ir::Kernel kernel);
  void load_fields();

  Writer& w_;
  Layout layout_;
  std::map<std::pair<Field::Kind, unsigned>, Value> values_;
  llvm::DenseMap<mlir::Operation*, std::size_t> table_offsets_;
};

/// The axis of a cube's position or of the grid's size.
unsigned axis_of(ir::Coordinate which);

}  // namespace cubist::vulkan
