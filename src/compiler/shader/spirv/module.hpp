#pragma once

// Writes the words of a SPIR-V 1.5 module that has one entry point, a compute shader.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/shader/spirv/grammar.hpp"

namespace cubist::spirv {

using Id = std::uint32_t;

/// An operand: an id, a number or an enumerator.
struct Word {
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Word(T given) : value(static_cast<std::uint32_t>(given)) {}
  std::uint32_t value;
};
using Operands = llvm::ArrayRef<Word>;
using Words = llvm::SmallVector<Word, 8>;

class Module {
 public:
  Module();

  Id new_id() { return next_id_++; }
  void require(spv::Capability capability, llvm::StringRef extension = {});
  [[nodiscard]] bool has(spv::Capability capability) const {
    return capabilities_.contains(capability);
  }
  /// The names of the capabilities and extensions so far.
  [[nodiscard]] std::vector<std::string> requirements() const;
  void set_mode(spv::ExecutionMode mode, Operands operands = {}, llvm::StringRef extension = {});
  void decorate(Id target, spv::Decoration decoration, Operands operands = {});
  void decorate_member(Id structure, unsigned member, spv::Decoration decoration,
                       Operands operands = {});

  /// A type or a constant. The same arguments give the same id.
  Id type(spv::Op opcode, Operands operands = {});
  Id constant(spv::Op opcode, Id type, Operands operands = {});
  /// A type with an id of its own, which can take decorations.
  Id distinct_type(spv::Op opcode, Operands operands);
  Id pointer_to(spv::StorageClass storage, Id type) {
    return this->type(spv::Op::OpTypePointer, {storage, type});
  }
  Id variable(spv::StorageClass storage, Id type);

  /// Starts another function, once the last has ended, and gives its parameters. The entry point is
  /// open from the start.
  Words begin_function(Id function, Id result_type, Operands parameter_types);
  /// After its return.
  void end_function();

  /// These add to the function's current block.
  Id value(spv::Op opcode, Id type, Operands operands);
  Id extended(GLSLstd450 instruction, Id type, Operands operands);
  void statement(spv::Op opcode, Operands operands = {});
  void comment(llvm::StringRef text);

  void begin_block(Id label);
  [[nodiscard]] Id block() const { return block_; }

  /// A phi at the head of a loop. `close` gives it the value that comes round the back edge.
  struct LoopPhi {
    Id id;
    std::size_t gap;
  };
  LoopPhi loop_phi(Id type, Id initial, Id entry, Id back_edge);
  void close(LoopPhi phi, Id next) { body_[phi.gap] = next; }

  /// The entry point is `main`.
  std::vector<std::uint32_t> finish(llvm::StringRef name);

 private:
  using Section = std::vector<std::uint32_t>;

  Id next_id_ = 1;
  Id entry_point_ = new_id();
  Id glsl_ = new_id();
  Id block_ = 0;
  std::set<spv::Capability> capabilities_;
  std::set<std::string> extensions_;
  std::map<Section, Id> interned_;
  Words interface_;
  Section modes_;
  Section strings_;
  Section decorations_;
  Section globals_;
  Section functions_;  ///< Those that have ended, and the head of the open one.
  Section locals_;
  Section body_;
};

}  // namespace cubist::spirv
