#include "compiler/llvm/simt/source_lines.hpp"

#include <algorithm>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DIBuilder.h>

namespace cubist::simt {

llvm::DebugLoc SourceLines::at(mlir::Location location) {
  const auto line = location->findInstanceOf<mlir::FileLineColLoc>();
  if (!line) return last_;
  llvm::DILocalScope*& scope = files_[line.getFilename()];
  if (scope == nullptr) scope = scope_in(line.getFilename());
  return last_ = llvm::DILocation::get(function_.getContext(), line.getLine(), 0, scope);
}

llvm::DILocalScope* SourceLines::scope_in(llvm::StringRef path) {
  // ptxas knows no escapes in a file's name.
  std::string plain = path.str();
  std::ranges::replace_if(
      plain, [](char c) { return !llvm::isPrint(c) || c == '"' || c == '\\'; }, '_');
  llvm::Module& module = *function_.getParent();
  llvm::DIBuilder builder(module);
  llvm::DIFile* file = builder.createFile(plain, "");
  if (function_.getSubprogram() != nullptr) {
    return builder.createLexicalBlockFile(function_.getSubprogram(), file);
  }
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  // Any more than directives would make the driver compile for a debugger, without optimising.
  builder.createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C_plus_plus), file,
                            "cubist", true, "", 0, "", llvm::DICompileUnit::DebugDirectivesOnly);
  function_.setSubprogram(builder.createFunction(
      file, function_.getName(), {}, file, 0,
      builder.createSubroutineType(builder.getOrCreateTypeArray({})), 0, llvm::DINode::FlagZero,
      llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized));
  builder.finalize();
  return function_.getSubprogram();
}

}  // namespace cubist::simt
