#pragma once

// From a record to IR in which each operation is one instruction of a shading language.

#include "base/dump.hpp"
#include "compiler/abi/arguments.hpp"
#include "compiler/passes/compilation.hpp"
#include "compiler/shader/profile.hpp"
#include "trace/record/record.hpp"

namespace cubist::shader {

/// What a generator has only to print.
struct Shader {
  passes::Compilation compilation;
  /// The count of the kernel's first arguments, which are its buffers and its scalars. The last is
  /// the opaque zero, and any between are the buffers' offsets.
  unsigned parameters;

  [[nodiscard]] ir::Kernel kernel() const { return compilation.kernel(); }
  /// The kind and number of an argument that is no buffer.
  [[nodiscard]] abi::Field field_of(mlir::BlockArgument argument) const;
};

Shader lower(const trace::Record& record, const Profile& profile, const Dump& dump);

}  // namespace cubist::shader
