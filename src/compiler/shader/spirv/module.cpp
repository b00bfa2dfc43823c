#include "compiler/shader/spirv/module.hpp"

#include <utility>

#include <llvm/ADT/StringExtras.h>

namespace cubist::spirv {
namespace {

using enum spv::Op;

void append(std::vector<std::uint32_t>& section, spv::Op opcode, Operands first,
            Operands rest = {}) {
  const auto count = static_cast<std::uint32_t>(1 + first.size() + rest.size());
  section.push_back((count << spv::WordCountShift) | static_cast<std::uint32_t>(opcode));
  for (const Word word : llvm::concat<const Word>(first, rest)) section.push_back(word.value);
}

/// A string must be UTF-8 without a zero byte and fit an instruction, whatever the user's text is.
Words literal(llvm::StringRef text) {
  text = text.take_front(4000);
  Words words((text.size() / 4) + 1, 0);
  for (const auto [k, c] : llvm::enumerate(text)) {
    words[k / 4].value |= static_cast<std::uint32_t>(llvm::isPrint(c) ? c : '?') << (8 * (k % 4));
  }
  return words;
}

}  // namespace

Module::Module() {
  require(spv::Capability::Shader);
  require(spv::Capability::VulkanMemoryModel);
  begin_function(entry_point_, type(OpTypeVoid), {});
}

void Module::require(spv::Capability capability, llvm::StringRef extension) {
  capabilities_.insert(capability);
  if (!extension.empty()) extensions_.insert(extension.str());
}

std::vector<std::string> Module::requirements() const {
  std::vector<std::string> names;
  for (const spv::Capability capability : capabilities_) names.emplace_back(name_of(capability));
  names.insert(names.end(), extensions_.begin(), extensions_.end());
  return names;
}

void Module::set_mode(spv::ExecutionMode mode, Operands operands, llvm::StringRef extension) {
  append(modes_, OpExecutionMode, {entry_point_, mode}, operands);
  if (!extension.empty()) extensions_.insert(extension.str());
}

void Module::decorate(Id target, spv::Decoration decoration, Operands operands) {
  append(decorations_, decoration == spv::Decoration::UniformId ? OpDecorateId : OpDecorate,
         {target, decoration}, operands);
}

void Module::decorate_member(Id structure, unsigned member, spv::Decoration decoration,
                             Operands operands) {
  append(decorations_, OpMemberDecorate, {structure, member, decoration}, operands);
}

Id Module::type(spv::Op opcode, Operands operands) {
  Section key;
  append(key, opcode, operands);
  Id& id = interned_[key];
  if (id == 0) id = distinct_type(opcode, operands);
  return id;
}

Id Module::constant(spv::Op opcode, Id type, Operands operands) {
  Section key;
  append(key, opcode, {type}, operands);
  Id& id = interned_[key];
  if (id == 0) {
    id = new_id();
    append(globals_, opcode, {type, id}, operands);
  }
  return id;
}

Id Module::distinct_type(spv::Op opcode, Operands operands) {
  const Id id = new_id();
  append(globals_, opcode, {id}, operands);
  return id;
}

Id Module::variable(spv::StorageClass storage, Id type) {
  const Id pointer = pointer_to(storage, type);
  const Id id = new_id();
  const bool is_local = storage == spv::StorageClass::Function;
  append(is_local ? locals_ : globals_, OpVariable, {pointer, id, storage});
  if (!is_local) interface_.emplace_back(id);
  return id;
}

Words Module::begin_function(Id function, Id result_type, Operands parameter_types) {
  Words signature{result_type};
  llvm::append_range(signature, parameter_types);
  // Never `DontInline`: NVIDIA's driver then makes real calls, and can mix up their results.
  append(
      functions_, OpFunction,
      {result_type, function, spv::FunctionControlMask::MaskNone, type(OpTypeFunction, signature)});
  Words parameters;
  for (const Word parameter_type : parameter_types)
    append(functions_, OpFunctionParameter, {parameter_type, parameters.emplace_back(new_id())});
  block_ = new_id();
  append(functions_, OpLabel, {block_});
  return parameters;
}

void Module::end_function() {
  llvm::append_range(functions_, std::exchange(locals_, {}));
  llvm::append_range(functions_, std::exchange(body_, {}));
  append(functions_, OpFunctionEnd, {});
}

Id Module::value(spv::Op opcode, Id type, Operands operands) {
  const Id id = new_id();
  append(body_, opcode, {type, id}, operands);
  return id;
}

Id Module::extended(GLSLstd450 instruction, Id type, Operands operands) {
  const Id id = new_id();
  append(body_, OpExtInst, {type, id, glsl_, instruction}, operands);
  return id;
}

void Module::statement(spv::Op opcode, Operands operands) { append(body_, opcode, operands); }

void Module::comment(llvm::StringRef text) {
  const Id string = new_id();
  append(strings_, OpString, {string}, literal(text));
  statement(OpLine, {string, 0, 0});
}

void Module::begin_block(Id label) {
  statement(OpLabel, {label});
  block_ = label;
}

Module::LoopPhi Module::loop_phi(Id type, Id initial, Id entry, Id back_edge) {
  const Id id = value(OpPhi, type, {initial, entry, 0, back_edge});
  return {id, body_.size() - 2};
}

std::vector<std::uint32_t> Module::finish(llvm::StringRef name) {
  constexpr std::uint32_t version = 0x1'05'00;
  Section out{spv::MagicNumber, version, 0, next_id_, 0};
  const auto add = [&](const Section& section) { llvm::append_range(out, section); };

  for (const spv::Capability capability : capabilities_) append(out, OpCapability, {capability});
  for (const std::string& extension : extensions_) append(out, OpExtension, literal(extension));
  append(out, OpExtInstImport, {glsl_}, literal("GLSL.std.450"));
  append(out, OpMemoryModel,
         {has(spv::Capability::PhysicalStorageBufferAddresses)
              ? spv::AddressingModel::PhysicalStorageBuffer64
              : spv::AddressingModel::Logical,
          spv::MemoryModel::Vulkan});
  Words entry = literal("main");
  entry.append(interface_);
  append(out, OpEntryPoint, {spv::ExecutionModel::GLCompute, entry_point_}, entry);
  add(modes_);
  add(strings_);
  append(out, OpName, {entry_point_}, literal(name));
  add(decorations_);
  add(globals_);
  add(functions_);
  return out;
}

}  // namespace cubist::spirv
