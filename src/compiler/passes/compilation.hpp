#pragma once

#include <memory>
#include <string_view>

#include "base/dump.hpp"
#include "compiler/ir/kernel.hpp"
#include "trace/record/log.hpp"

namespace cubist::passes {

/// A kernel's module, with the context that owns it.
class Compilation {
 public:
  Compilation();
  Compilation(Compilation&&) noexcept;
  Compilation& operator=(Compilation&&) = delete;
  ~Compilation();

  [[nodiscard]] mlir::ModuleOp module() const;
  [[nodiscard]] ir::Kernel kernel() const;

  /// Throws the diagnostic that a failed pass has emitted. Passes cannot throw it themselves,
  /// because MLIR is built without exceptions.
  void require(mlir::LogicalResult result) const;
  void dump(const Dump& dump, std::string_view extension) const;

  /// Set by `optimise`, for the binary.
  trace::log::Sites log;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cubist::passes
