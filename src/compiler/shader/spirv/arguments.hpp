#pragma once

// A kernel takes no descriptors. Its push constants hold what it uses of the launch, with buffers
// as device addresses, so they may be of any number, size, offset and type.

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "compiler/shader/pipeline.hpp"
#include "compiler/shader/spirv/writer.hpp"

namespace cubist::spirv {

using abi::Field;

/// Lays out the fields of a kernel, and loads them at its start.
class Arguments {
 public:
  Arguments(Writer& writer, const shader::Shader& shader);

  [[nodiscard]] const abi::Arguments& layout() const { return layout_; }
  /// The kernel's constant arrays, one after another.
  [[nodiscard]] const std::vector<std::uint8_t>& table() const { return table_; }
  /// An `i32`, or two of them.
  [[nodiscard]] Value words(Field::Kind kind, unsigned number) const {
    return values_.at({kind, number});
  }
  Value get(Field::Kind kind, unsigned number, mlir::Type type) const;
  /// One that is used, and is no buffer.
  [[nodiscard]] Value get(mlir::BlockArgument argument) const { return scalars_.at(argument); }
  [[nodiscard]] std::size_t offset_of(ir::TableOp table) const { return table_offsets_.at(table); }

  /// Loads the fields anew at the start of a called function, which needs the memories' addresses.
  void reload();

 private:
  std::vector<Field> list_fields(const shader::Shader& shader);
  void declare_block();
  Value opaque_zero();
  /// Moves the buffer's address down to a whole word, and gives the bytes that it has moved.
  Value align_to_word(unsigned buffer);

  Writer& w_;
  abi::Arguments layout_;
  Id block_type_ = 0;
  Id push_constants_ = 0;
  std::vector<unsigned> word_aligned_;  ///< The buffers whose addresses have been moved.
  std::vector<std::uint8_t> table_;
  std::map<std::pair<Field::Kind, unsigned>, Value> values_;
  llvm::DenseMap<mlir::Value, Value> scalars_;
  llvm::DenseMap<mlir::Operation*, std::size_t> table_offsets_;
};

}  // namespace cubist::spirv
