#include "compiler/passes/compilation.hpp"

#include <optional>
#include <string>

#include "compiler/ir/location.hpp"
#include "cubist/error.hpp"

namespace cubist::passes {

struct Compilation::State {
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::optional<Error> first_error;
};

Compilation::Compilation() : state_(std::make_unique<State>()) {
  mlir::MLIRContext& context = state_->context;
  mlir::DialectRegistry registry;
  ir::register_dialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([state = state_.get()](mlir::Diagnostic& diagnostic) {
    if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error && !state->first_error) {
      state->first_error = ir::to_error(diagnostic);
    }
  });
  state_->module = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
}

Compilation::Compilation(Compilation&&) noexcept = default;
Compilation::~Compilation() = default;

mlir::ModuleOp Compilation::module() const { return *state_->module; }
ir::Kernel Compilation::kernel() const {
  return llvm::cast<ir::Kernel>(module().getBody()->back());
}

void Compilation::require(mlir::LogicalResult result) const {
  if (succeeded(result)) return;
  throw state_->first_error.value_or(
      Error(ErrorKind::internal, "a pass failed without saying why"));
}

void Compilation::dump(const Dump& dump, std::string_view extension) const {
  if (!dump) return;
  std::string text;
  llvm::raw_string_ostream stream(text);
  module()->print(stream);
  dump(extension, text + "\n");
}

}  // namespace cubist::passes
