#pragma once

#include <cstdint>

#include <llvm/ADT/DenseMap.h>

#include "compiler/ir/kernel.hpp"
#include "compiler/shader/spirv/module.hpp"
#include "compiler/shader/spirv/profile.hpp"

namespace cubist::spirv {

using ir::width_of;

/// An id with its type in the IR.
struct Value {
  Id id = 0;
  mlir::Type type;

  operator Word() const { return id; }
};
using Values = llvm::SmallVector<Value, 4>;

/// A module that is written in the IR's types. Integers are unsigned; instructions give the sign.
class Writer : public Module {
 public:
  Writer(ir::Kernel kernel, const Profile& profile);

  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] bool works_around(Workaround flag) const { return profile_.workarounds.has(flag); }
  /// The line to name in errors.
  void locate(mlir::Location where) { where_ = where; }
  [[noreturn]] void refuse(const std::string& what) const;

  /// `lane`, or a vector of it with as many lanes as `like`.
  [[nodiscard]] static mlir::Type shaped(mlir::Type lane, mlir::Type like);
  [[nodiscard]] mlir::Type integers(unsigned bits, mlir::Type like = {}) const;
  /// The integers of the same size and shape.
  [[nodiscard]] mlir::Type bits_type(mlir::Type type) const;
  /// Also declares the capability that the type needs.
  Id type_of(mlir::Type type);

  /// One lane stands for all.
  Value constant(mlir::Type type, llvm::ArrayRef<std::uint64_t> lanes);
  using Module::constant;
  Value real(mlir::Type type, double value);
  Value word(Word value) { return constant(integers(32), value.value); }

  Value make(spv::Op opcode, mlir::Type type, Operands operands) {
    return {value(opcode, type_of(type), operands), type};
  }
  Value make(GLSLstd450 instruction, mlir::Type type, Operands operands) {
    return {extended(instruction, type_of(type), operands), type};
  }
  /// The result has the type of the operands.
  Value binary(spv::Op opcode, Value a, Value b) { return make(opcode, a.type, {a, b}); }
  Value compare(spv::Op opcode, Value a, Value b) {
    return make(opcode, integers(1, a.type), {a, b});
  }
  Value is_nan(Value x) { return make(spv::Op::OpIsNan, integers(1, x.type), {x}); }
  Value select(Value condition, Value yes, Value no) {
    return make(spv::Op::OpSelect, yes.type, {condition, yes, no});
  }
  Value reinterpret(Value x, mlir::Type type);
  /// Extends or truncates each lane. One bit is a boolean.
  Value resize(Value x, unsigned bits, bool is_signed = false);

  /// Loads one that is made of 32-bit integers.
  Value builtin(spv::BuiltIn which, unsigned lanes = 1);

  /// Runs one of two arms and joins their results. A null `no` gives zeros.
  Values choose(Value condition, llvm::function_ref<Values()> yes, llvm::function_ref<Values()> no);

  struct Test {
    Value goes_on;
    Values passed;
  };
  /// A loop. What `before` passes on goes to `after`, or is the result; `after` gives the next
  /// state.
  Values repeat(const Values& initial, llvm::function_ref<Test(const Values&)> before,
                llvm::function_ref<Values(const Values&)> after,
                spv::LoopControlMask control = spv::LoopControlMask::MaskNone);

 private:
  Id declare(mlir::Type type);

  const Profile& profile_;
  mlir::Location where_;
  llvm::DenseMap<mlir::Type, Id> types_;
  std::map<spv::BuiltIn, Id> builtins_;
};

}  // namespace cubist::spirv
