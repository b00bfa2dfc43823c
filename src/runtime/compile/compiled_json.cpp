#include <array>
#include <string>

#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include "cubist/compile.hpp"

namespace cubist {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using llvm::json::Value;

/// Names and comments are the user's, and JSON holds only UTF-8.
Value to_json(const std::string& text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

Value to_json(const CompiledKernel::BufferParameter& buffer) {
  return Object{{"element", buffer.type.lane().name()}, {"width", buffer.type.width},
                {"alignment", buffer.alignment},        {"alias_group", buffer.alias_group},
                {"writable", buffer.writable},          {"binding", buffer.binding}};
}

Value to_json(const CompiledKernel::ScalarParameter& scalar) {
  // As text, because many readers keep only 53 bits of a number.
  return Object{{"element", scalar.type.name()}, {"bits", std::to_string(scalar.bits)}};
}

Value to_json(const CompiledKernel::Table& table) {
  return Object{{"bytes", table.bytes}, {"binding", table.binding}};
}

Value to_json(const CompiledKernel::Field& field) {
  static constexpr std::array kinds{"zero",   "cube_count", "first_cube", "address",   "offset",
                                    "length", "scalar",     "table",      "tensor_map"};
  return Object{{"kind", kinds.at(static_cast<std::size_t>(field.kind))},
                {"number", field.number},
                {"offset", field.offset},
                {"bytes", field.bytes}};
}

Value to_json(const CompiledKernel::TensorMap& map) {
  const auto numbers = [](const std::vector<CompiledKernel::TensorMap::Number>& axes) {
    Array array;
    for (const auto& [value, is_scalar] : axes) {
      array.push_back(Object{{"value", value}, {"is_scalar", is_scalar}});
    }
    return array;
  };
  return Object{{"buffer", map.buffer},
                {"element_bytes", map.element_bytes},
                {"swizzle_bytes", map.swizzle_bytes},
                {"box", map.box},
                {"extents", numbers(map.extents)},
                {"strides", numbers(map.strides)}};
}

template <class T>
Value to_json(const std::vector<T>& items) {
  Array array;
  for (const T& item : items) array.push_back(to_json(item));
  return array;
}

}  // namespace

std::string CompiledKernel::json() const {
  static constexpr std::array formats{"ptx", "spirv", "wgsl", "hsaco"};
  const Value value = Object{{"name", to_json(name)},
                             {"format", formats.at(static_cast<std::size_t>(format))},
                             {"text", to_json(text)},
                             {"words", words},
                             {"entry", entry},
                             {"features", features},
                             {"units", {units.x, units.y, units.z}},
                             {"cluster_size", cluster_size},
                             {"plane_size", plane_size},
                             {"index_bits", index_bits},
                             {"shared_bytes", shared_bytes},
                             {"buffers", to_json(buffers)},
                             {"scalars", to_json(scalars)},
                             {"fields", to_json(fields)},
                             {"argument_bytes", argument_bytes},
                             {"arguments_by_address", arguments_by_address},
                             {"tables", to_json(tables)},
                             {"tensor_maps", to_json(tensor_maps)}};
  std::string result;
  llvm::raw_string_ostream(result) << value;
  return result;
}

}  // namespace cubist
