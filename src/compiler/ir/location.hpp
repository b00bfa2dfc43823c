#pragma once

#include <string>

#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Location.h>

#include "cubist/error.hpp"
#include "cubist/location.hpp"

namespace cubist::ir {

/// `name` is what the user wrote there, where a message may need it: `return`, `unit_pos()`.
mlir::Location to_ir(mlir::MLIRContext* context, Location where, llvm::StringRef name = {});

/// `blur.cpp:31`.
std::string line_of(mlir::Location location);
/// The name given to `to_ir`, or `fallback`.
llvm::StringRef name_at(mlir::Location location, llvm::StringRef fallback);

/// Starts an error that is the user's to fix. Any other diagnostic counts as a bug in Cubist.
mlir::InFlightDiagnostic reject(mlir::Location location, ErrorKind kind);
/// Its message has one line for the diagnostic and one for each note.
Error to_error(mlir::Diagnostic& diagnostic);

}  // namespace cubist::ir
