#pragma once

#include <memory>
#include <string>

#include "cubist/target.hpp"
#include "ir/kernel.hpp"
#include "trace/dump.hpp"
#include "trace/record.hpp"

namespace cubist::passes {

/// A kernel's IR, with the context that owns it.
class Compilation {
 public:
  Compilation();
  Compilation(Compilation&&) noexcept;
  Compilation& operator=(Compilation&&) = delete;
  ~Compilation();

  [[nodiscard]] mlir::MLIRContext& context() const;
  [[nodiscard]] ir::Kernel kernel() const;
  void adopt(mlir::OwningOpRef<ir::Kernel> kernel);

  /// Throws the diagnostic that a failed pass has emitted. Passes cannot throw it themselves,
  /// because MLIR is built without exceptions.
  void require(mlir::LogicalResult result) const;
  void dump(const Dump& dump, std::string_view extension) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Imports a record as structured SSA, expands the routines that the target lacks, and rejects
/// what no device may run. Nothing is optimised: this is what `check` interprets.
Compilation import_and_verify(const trace::Record& record, const Target& target, const Dump& dump);

/// All of that, then optimises the kernel until a code generator only has to print it.
Compilation optimise(const trace::Record& record, const Target& target, const Dump& dump);

}  // namespace cubist::passes
