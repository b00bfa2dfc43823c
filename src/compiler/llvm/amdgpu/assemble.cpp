#include "compiler/llvm/amdgpu/assemble.hpp"

#include <memory>

#include <llvm/MC/MCAsmBackend.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCObjectWriter.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/SourceMgr.h>

#include "cubist/error.hpp"

namespace cubist::amdgpu {

std::string assemble(const std::string& assembly, const llvm::TargetMachine& machine) {
  const llvm::Target& target = machine.getTarget();
  const llvm::MCSubtargetInfo& chip = *machine.getMCSubtargetInfo();
  const llvm::MCInstrInfo& instructions = *machine.getMCInstrInfo();
  const llvm::MCTargetOptions& options = machine.Options.MCOptions;

  std::string complaints;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(assembly), {});
  sources.setDiagHandler(
      [](const llvm::SMDiagnostic& diagnostic, void* text) {
        llvm::raw_string_ostream stream(*static_cast<std::string*>(text));
        diagnostic.print(nullptr, stream, false);
      },
      &complaints);
  llvm::MCContext context(machine.getTargetTriple(), machine.getMCAsmInfo(),
                          machine.getMCRegisterInfo(), &chip, &sources, &options);
  context.setDiagnosticHandler([&](const llvm::SMDiagnostic& diagnostic, auto&&...) {
    sources.getDiagHandler()(diagnostic, &complaints);
  });
  const std::unique_ptr<llvm::MCObjectFileInfo> sections(
      target.createMCObjectFileInfo(context, true));
  context.setObjectFileInfo(sections.get());

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  std::unique_ptr<llvm::MCAsmBackend> backend(
      target.createMCAsmBackend(chip, *machine.getMCRegisterInfo(), options));
  std::unique_ptr<llvm::MCObjectWriter> writer = backend->createObjectWriter(stream);
  const std::unique_ptr<llvm::MCStreamer> streamer(target.createMCObjectStreamer(
      machine.getTargetTriple(), context, std::move(backend), std::move(writer),
      std::unique_ptr<llvm::MCCodeEmitter>(target.createMCCodeEmitter(instructions, context)),
      chip));
  const std::unique_ptr<llvm::MCAsmParser> parser(
      llvm::createMCAsmParser(sources, context, *streamer, *machine.getMCAsmInfo()));
  const std::unique_ptr<llvm::MCTargetAsmParser> target_parser(
      target.createMCAsmParser(chip, *parser, instructions, options));
  parser->setTargetParser(*target_parser);
  if (parser->Run(false) || context.hadError()) {
    throw Error(ErrorKind::internal,
                "the generated assembly is invalid: " + complaints + "  this is a bug in Cubist");
  }
  return object.str().str();
}

}  // namespace cubist::amdgpu
