#include "compiler/shader/wgsl/module.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/abi/kernel.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::wgsl {
namespace {

using Kind = abi::Field::Kind;
using llvm::formatv;

/// WebGPU rounds each workgroup variable, and a uniform struct, up to this.
constexpr unsigned padding = 16;
/// In bytes. Each unit has its own copy of a private variable, so a larger table is a buffer.
constexpr std::size_t largest_private_table = 1024;
constexpr const char* cube_builtin = "@builtin(workgroup_id) cube: vec3<u32>";
constexpr std::array axes{"x", "y", "z"};

std::string integer_digits(ir::Bits bits) {
  return bits < 0x10000 ? std::to_string(bits) : "0x" + llvm::utohexstr(bits, true);
}

/// Of the value as a double, which a compiler reads without a second rounding.
std::string float_digits(double value) {
  std::array<char, 32> text{};
  std::string digits(text.data(), std::to_chars(text.begin(), text.end(), value).ptr);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return digits;
}

std::string member_name(Kind kind, unsigned number) {
  switch (kind) {
    case Kind::zero: return "zero";
    case Kind::cube_count: return std::string("cube_count_") + axes[number];
    case Kind::first_cube: return std::string("first_cube_") + axes[number];
    case Kind::length: return "length" + std::to_string(number);
    case Kind::offset: return "offset" + std::to_string(number);
    default: return "scalar" + std::to_string(number);
  }
}

/// Null if it has none.
mlir::Operation* an_access_to(mlir::Value memory) {
  const auto users = memory.getUsers();
  const auto found = llvm::find_if(users, llvm::IsaPred<ir::Access>);
  return found == users.end() ? nullptr : *found;
}

}  // namespace

std::string escaped(llvm::StringRef text) {
  std::string line;
  for (const char c : text)
    line += llvm::isPrint(c) ? std::string(1, c) : "\\" + llvm::toHex({&c, 1});
  return line;
}

Module::Module(const shader::Shader& shader, const Profile& profile, bool has_rows)
    : shader_(shader),
      kernel_(shader.kernel()),
      profile_(profile),
      buffers_(abi::count_buffers(kernel_)),
      binary_(abi::start_binary(shader.compilation)) {
  binary_.shape.has_rows = has_rows;
  binary_.shape.shared_bytes = 0;  // WebGPU counts each variable, with its padding
  for (const mlir::BlockArgument buffer : kernel_.getArguments().take_front(buffers_)) {
    if (an_access_to(buffer) != nullptr) array(buffer);
  }
}

std::string Module::type(mlir::Type type, bool is_signed) const {
  const mlir::Type lane = mlir::getElementTypeOrSelf(type);
  const bool is_long = lane.isF64() || (lane.isInteger(64) && profile_.target.supports.int64);
  std::string name = is_signed ? "i" : "u";
  if (lane.isFloat()) name = "f";
  name += is_long ? "64" : "32";
  if (lane.isInteger(1)) name = "bool";
  if (lane.isInteger(16)) name = "f16";
  return lane == type ? name : formatv("vec{0}<{1}>", ir::lanes_of(type), name).str();
}

std::string Module::literal(mlir::TypedAttr constant) const {
  const mlir::Type lane = mlir::getElementTypeOrSelf(constant.getType());
  auto lanes = llvm::map_to_vector(ir::bits_of(constant), [&](ir::Bits bits) -> std::string {
    if (lane.isInteger(1)) return bits != 0 ? "true" : "false";
    if (lane.isInteger(16)) return "0.0h";  // for a load out of range
    if (lane.isInteger()) return integer_digits(bits) + (type(lane) == "u64" ? "lu" : "u");
    const std::string text =
        lane.isF64() ? float_digits(std::bit_cast<double>(bits)) + "lf"
                     : float_digits(std::bit_cast<float>(static_cast<std::uint32_t>(bits))) + "f";
    return text.starts_with('-') ? "(" + text + ")" : text;
  });
  if (lane == constant.getType()) return lanes[0];
  if (llvm::all_equal(lanes)) lanes.resize(1);
  return type(constant.getType()) + "(" + llvm::join(lanes, ", ") + ")";
}

std::string Module::member(Kind kind, unsigned number, mlir::Type member_type) {
  members_.try_emplace({kind, number}, member_type);
  return "arguments." + member_name(kind, number);
}

std::string Module::argument(mlir::BlockArgument argument) {
  const Field field = shader_.field_of(argument);
  if (argument.getType().isInteger(1)) {
    const mlir::Type word = mlir::IntegerType::get(argument.getContext(), 32);
    return "bool(" + member(field.kind, field.number, word) + ")";
  }
  std::string value = member(field.kind, field.number, argument.getType());
  if (field.kind != Kind::zero || argument.use_empty() ||
      !works_around(Workaround::mix_cube_position_into_zero))
    return value;
  builtins_.insert(cube_builtin);
  return "(" + value + " | (cube.z >> 31u))";
}

std::string Module::length(ir::LengthOp length) {
  const unsigned buffer = llvm::cast<mlir::BlockArgument>(length.getMemory()).getArgNumber();
  return member(Kind::length, buffer, length.getType());
}

std::string Module::unit() {
  builtins_.insert("@builtin(local_invocation_index) unit: u32");
  return "unit";
}

std::string Module::plane_start() {
  builtins_.insert("@builtin(subgroup_invocation_id) lane: u32");
  return formatv("(lane & ~{0}u)", ir::plane_size_of(kernel_) - 1);
}

std::string Module::position(ir::PositionOp position) {
  const auto as_result = [&](const std::string& word) {
    return position.getType().isInteger(32) ? word : "u64(" + word + ")";
  };
  const ir::Coordinate which = position.getWhich();
  if (which == ir::Coordinate::unit) return as_result(unit());
  const unsigned axis = ir::axis_of(which);
  if (which >= ir::Coordinate::count_x) return member(Kind::cube_count, axis, position.getType());
  builtins_.insert(cube_builtin);
  std::string in_dispatch = std::string("cube.") + axes[axis];
  if (binary_.shape.has_rows) in_dispatch += formatv(" + cube.y * {0}u", cubes_in_a_row);
  return member(Kind::first_cube, axis, position.getType()) + " + " + as_result(in_dispatch);
}

void Module::declare(const std::string& variable) {
  variables_ += variable;
  all_writable_variables_ += variable;
}

void Module::bind(const Array& array, abi::Binding binding) {
  const auto declaration = [&](bool writable) -> std::string {
    return formatv("@group(0) @binding({0}) var<storage, {1}> {2}: {3};\n",
                   binary_.bindings.size() + 1, writable ? "read_write" : "read", array.name,
                   array.type);
  };
  variables_ += declaration(binding.writable);
  all_writable_variables_ += declaration(true);
  binary_.bindings.push_back(std::move(binding));
}

void Module::declare_buffer(const Array& array, mlir::BlockArgument buffer) {
  abi::Binding binding;
  for (const mlir::BlockArgument other : kernel_.getArguments().take_front(buffers_)) {
    if (ir::alias_group_of(other) == ir::alias_group_of(buffer)) {
      binding.buffers.push_back(other.getArgNumber());
    }
  }
  binding.writable = !array.is_read_only;
  bind(array, std::move(binding));
}

void Module::declare_table(const Array& array, ir::TableOp table, mlir::Type element) {
  std::vector<std::uint8_t> contents(table.getBytes().begin(), table.getBytes().end());
  contents.resize(llvm::alignTo(std::max(contents.size(), 1UL), binding_granule));
  if (table.getBytes().size() > largest_private_table) {
    bind(array, {.buffers = {}, .contents = std::move(contents)});
    return;
  }
  std::string text = formatv("var<private> {0} = {1}(", array.name, array.type);
  const std::uint64_t size = ir::bytes_of(element);
  for (std::uint64_t k = 0; k < array.count; ++k) {
    const auto bytes = llvm::map_to_vector(llvm::ArrayRef(contents).slice(k * size, size),
                                           [](std::uint8_t byte) -> ir::Bits { return byte; });
    const auto lanes = ir::repack(bytes, mlir::IntegerType::get(table.getContext(), 8), element);
    text += (k % 8 == 0 ? "\n  " : " ") + literal(ir::constant_of(element, lanes)) + ",";
  }
  declare(text + "\n);\n");
}

const Array& Module::array(mlir::Value memory) {
  const auto [place, is_new] = arrays_.try_emplace(memory);
  Array& array = place->second;
  if (!is_new) return array;

  mlir::Operation* access = an_access_to(memory);
  const mlir::Type element = ir::accessed_type(access);
  uses_f16_ |= element.isInteger(16);
  array.is_signed = shader::has_signed_atomics(memory);
  array.is_read_only = llvm::all_of(memory.getUsers(), llvm::IsaPred<ir::LoadOp, ir::LengthOp>);
  std::string element_name = type(element, array.is_signed);
  if (!llvm::isa<ir::LoadOp, ir::StoreOp>(access)) element_name = "atomic<" + element_name + ">";
  const auto define = [&](const std::string& stem, std::uint64_t bytes) {
    array.name = stem + std::to_string(name_counts_[stem]++);
    array.count = std::max<std::uint64_t>(llvm::divideCeil(bytes, ir::bytes_of(element)), 1);
    array.type = formatv("array<{0}, {1}>", element_name, array.count);
  };
  if (const auto buffer = llvm::dyn_cast<mlir::BlockArgument>(memory)) {
    array.name = "buffer" + std::to_string(buffer.getArgNumber());
    array.type = "array<" + element_name + ">";
    declare_buffer(array, buffer);
  } else if (auto shared = memory.getDefiningOp<ir::SharedOp>()) {
    define("shared", shared.getBytes());
    if (!rows_) rows_.emplace(kernel_);
    array.row_length = rows_->best_length(memory, array.count);
    if (array.row_length != 0) {
      array.type = formatv("array<array<{0}, {1}>, {2}>", element_name, array.row_length,
                           array.count / array.row_length);
    }
    binary_.shape.shared_bytes += llvm::alignTo(array.count * ir::bytes_of(element), padding);
    declare(formatv("var<workgroup> {0}: {1};\n", array.name, array.type));
  } else if (auto table = memory.getDefiningOp<ir::TableOp>()) {
    define("table", table.getBytes().size());
    if (table.getBytes().size() > largest_private_table) array.type = "array<" + element_name + ">";
    declare_table(array, table, element);
  } else {
    define("local", memory.getDefiningOp<ir::LocalOp>().getCount() * ir::bytes_of(element));
  }
  return array;
}

std::string Module::shared_slot(mlir::Type value_type) {
  std::string name = "agreed" + std::to_string(name_counts_["agreed"]++);
  binary_.shape.shared_bytes += llvm::alignTo(ir::bytes_of(value_type), padding);
  declare(formatv("var<workgroup> {0}: {1};\n", name, type(value_type)));
  return name;
}

std::string Module::lay_out_arguments() {
  std::string text = "struct Arguments {\n";
  std::vector<Field> fields;
  for (const auto& [kind, number] : llvm::make_first_range(members_))
    fields.push_back({kind, number});
  abi::sort_fields(fields, {Kind::zero, Kind::cube_count, Kind::first_cube, Kind::length,
                            Kind::offset, Kind::scalar});
  for (const Field& field : fields) {
    const mlir::Type member_type = members_.at({field.kind, field.number});
    binary_.arguments.add(field.kind, field.number, ir::bytes_of(member_type));
    text += formatv("  {0}: {1},\n", member_name(field.kind, field.number), type(member_type));
  }
  binary_.arguments.bytes = llvm::alignTo(binary_.arguments.bytes, padding);
  return text + "}\n";
}

abi::Binary Module::finish(const std::string& body) {
  const bool reads_arguments = !members_.empty();
  const std::string zero = argument(kernel_.getArguments().back());

  std::string text = formatv("// {0}: {1} bytes of workgroup memory\n\n",
                             escaped(kernel_.getName()), binary_.shape.shared_bytes);
  std::string directives = uses_f16_ ? "enable f16;\n" : "";
  if (binary_.shape.uses_planes && profile_.dialect == Dialect::chromium) {
    directives += "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n";
  }
  if (!directives.empty()) text += directives + "\n";
  text += lay_out_arguments();
  text += "\n@group(0) @binding(0) var<uniform> arguments: Arguments;\n";

  std::string functions;
  for (const std::string& function : functions_) functions += "\n" + function;
  functions += formatv("\n@compute @workgroup_size({0})\nfn {1}({2}) {{\n", ir::units_of(kernel_),
                       entry_point, llvm::join(builtins_, ", "));
  // A layout that WebGPU derives has only the bindings that are used.
  if (!reads_arguments) functions += "  _ = " + zero + ";\n";
  functions += body + "}\n";

  binary_.code = text + variables_ + functions;
  const auto binds_buffers = [&](bool writable) {
    return llvm::any_of(binary_.bindings, [&](const abi::Binding& binding) {
      return binding.writable == writable && !binding.buffers.empty();
    });
  };
  if (binds_buffers(false) && binds_buffers(true))
    binary_.all_writable_code = text + all_writable_variables_ + functions;
  binary_.entry = entry_point;
  if (uses_f16_) binary_.features.emplace_back("shader-f16");
  if (binary_.shape.uses_planes) binary_.features.emplace_back("subgroups");
  return std::move(binary_);
}

}  // namespace cubist::wgsl
