#pragma once

#include <map>
#include <set>
#include <string>

#include <llvm/ADT/DenseMap.h>

#include "compiler/shader/pipeline.hpp"
#include "compiler/shader/wgsl/compile.hpp"
#include "compiler/shader/wgsl/rows.hpp"

namespace cubist::wgsl {

/// Text for a comment: one line of ASCII.
std::string escaped(llvm::StringRef text);

/// An array of the shader.
struct Array {
  std::string name;
  std::string type;
  std::uint64_t count = 0;       ///< 0 for a buffer.
  std::uint64_t row_length = 0;  ///< 0 unless it is an array of rows.
  bool is_signed = false;
  bool is_read_only = false;
};

/// Everything outside the entry point's body. It declares what the body asks for.
class Module {
 public:
  Module(const shader::Shader& shader, const Profile& profile, bool has_rows);

  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] bool works_around(Workaround flag) const { return profile_.workarounds.has(flag); }

  /// Integers are unsigned. Without 64-bit ones, an `i64` is a ballot and takes a word. An `i16` is
  /// an `f16`.
  [[nodiscard]] std::string type(mlir::Type type, bool is_signed = false) const;
  [[nodiscard]] std::string literal(mlir::TypedAttr constant) const;

  std::string argument(mlir::BlockArgument argument);
  std::string length(ir::LengthOp length);
  std::string position(ir::PositionOp position);
  std::string unit();
  /// The lane of its subgroup at which the unit's plane starts.
  std::string plane_start();
  void use_subgroups() { binary_.shape.uses_planes = true; }

  /// The body declares a local array itself.
  const Array& array(mlir::Value memory);
  /// For an array of rows.
  [[nodiscard]] std::optional<RowAndColumn> place_in(const Array& array, mlir::Value index) const {
    return rows_.value().split(index, array.row_length, array.count);
  }
  /// A new workgroup variable for one value.
  std::string shared_slot(mlir::Type value_type);
  void add_function(const std::string& text) { functions_.insert(text); }

  abi::Binary finish(const std::string& body);

 private:
  using Field = abi::Field;

  void declare(const std::string& variable);
  void bind(const Array& array, abi::Binding binding);
  void declare_buffer(const Array& array, mlir::BlockArgument buffer);
  void declare_table(const Array& array, ir::TableOp table, mlir::Type element);
  std::string member(Field::Kind kind, unsigned number, mlir::Type member_type);
  std::string lay_out_arguments();

  const shader::Shader& shader_;
  ir::Kernel kernel_;
  const Profile& profile_;
  unsigned buffers_;
  abi::Binary binary_;
  std::optional<RowSplitter> rows_;
  bool uses_f16_ = false;
  std::map<std::pair<Field::Kind, unsigned>, mlir::Type> members_;
  llvm::DenseMap<mlir::Value, Array> arrays_;
  std::map<std::string, unsigned> name_counts_;
  std::set<std::string> builtins_;
  std::set<std::string> functions_;
  std::string variables_;
  std::string all_writable_variables_;  ///< The same with every binding `read_write`.
};

}  // namespace cubist::wgsl
