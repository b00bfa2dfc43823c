#include "compiler/ir/location.hpp"

#include <mlir/IR/BuiltinAttributes.h>

#include "trace/record/record.hpp"

namespace cubist::ir {

mlir::Location to_ir(mlir::MLIRContext* context, Location where, llvm::StringRef name) {
  mlir::Location line = mlir::UnknownLoc::get(context);
  if (where.file != nullptr) line = mlir::FileLineColLoc::get(context, where.file, where.line, 0);
  return name.empty() ? line : mlir::NameLoc::get(mlir::StringAttr::get(context, name), line);
}

std::string line_of(mlir::Location location) {
  const auto line = location->findInstanceOf<mlir::FileLineColLoc>();
  return trace::to_string(line ? Location{line.getFilename().data(), line.getLine()} : Location{});
}

llvm::StringRef name_at(mlir::Location location, llvm::StringRef fallback) {
  const auto named = location->findInstanceOf<mlir::NameLoc>();
  return named ? named.getName().getValue() : fallback;
}

mlir::InFlightDiagnostic reject(mlir::Location location, ErrorKind kind) {
  mlir::InFlightDiagnostic diagnostic = mlir::emitError(location);
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(static_cast<int>(kind));
  return diagnostic;
}

Error to_error(mlir::Diagnostic& diagnostic) {
  std::string message = line_of(diagnostic.getLocation()) + ": " + diagnostic.str();
  for (const mlir::Diagnostic& note : diagnostic.getNotes()) {
    message += "\n" + line_of(note.getLocation()) + ": " + note.str();
  }
  if (diagnostic.getMetadata().empty())
    return {ErrorKind::internal, message + "\n  this is a bug in Cubist"};
  return {static_cast<ErrorKind>(diagnostic.getMetadata()[0].getAsInteger()), message};
}

}  // namespace cubist::ir
