// LLD is written as a program. cmake/lld.cmake sends the calls that a library cannot afford here.

#include "compiler/llvm/amdgpu/link.hpp"

#include <lld/Common/Driver.h>
#include <sys/mman.h>

#include <cerrno>
#include <mutex>
#include <system_error>

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/FileOutputBuffer.h>
#include <llvm/Support/TargetSelect.h>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"

LLD_HAS_DRIVER(elf)

/// For the initialisers of targets that are not linked in, and for the reset of all LLVM's options,
/// which would undo those that the code generators have set.
extern "C" void cubist_lld_skips() {}
/// For link-time optimisation, which would bring in all of LLVM's passes.
extern "C" void cubist_lld_lacks() { llvm::reportFatalInternalError("LLD was given bitcode"); }

namespace cubist::amdgpu {
namespace {

/// LLD registers every target at each link. Only a target's first registration changes LLVM's list,
/// which has no lock, so that happens before any thread can compile.
[[gnu::constructor]] void register_targets() { llvm::InitializeAllTargetInfos(); }

/// LLD reads only paths.
class InputFile {
 public:
  explicit InputFile(std::string_view contents)
      : descriptor_(create()), stream_(descriptor_, /*shouldClose=*/true, /*unbuffered=*/true) {
    stream_ << contents;
    const std::error_code failure = stream_.error();
    stream_.clear_error();  // or the stream would end the process
    if (failure) fail(failure);
  }

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  [[noreturn]] static void fail(std::error_code cause) {
    throw Error(ErrorKind::unavailable,
                "cannot use a file in memory to link a kernel: " + cause.message());
  }
  static int create() {
    const int descriptor = memfd_create("cubist", MFD_CLOEXEC);
    if (descriptor < 0) fail({errno, std::generic_category()});
    return descriptor;
  }

  int descriptor_;
  llvm::raw_fd_ostream stream_;
};

/// Stands for the output file, and leaves its bytes with the thread that links.
class Output : public llvm::FileOutputBuffer {
 public:
  explicit Output(std::size_t size) : FileOutputBuffer("") { bytes().assign(size, '\0'); }

  static std::string& bytes() { return base::per_thread<Bytes>().all; }

  [[nodiscard]] std::uint8_t* getBufferStart() const override {
    return reinterpret_cast<std::uint8_t*>(bytes().data());
  }
  [[nodiscard]] std::uint8_t* getBufferEnd() const override {
    return getBufferStart() + getBufferSize();
  }
  [[nodiscard]] std::size_t getBufferSize() const override { return bytes().size(); }
  llvm::Error commit() override { return llvm::Error::success(); }

 private:
  struct Bytes {
    std::string all;
  };
};

}  // namespace

/// For `FileOutputBuffer::create`, which needs a folder that it may write to.
llvm::Expected<std::unique_ptr<llvm::FileOutputBuffer>> create_output(
    llvm::StringRef path, std::size_t size, unsigned flags) asm("cubist_lld_creates_output");
llvm::Expected<std::unique_ptr<llvm::FileOutputBuffer>> create_output(llvm::StringRef /*path*/,
                                                                      std::size_t size,
                                                                      unsigned /*flags*/) {
  return std::make_unique<Output>(size);
}

std::string link(std::string_view object) {
  const InputFile input(object);
  std::string complaints;
  llvm::raw_string_ostream messages(complaints);
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  // LLD would delete a file of any other name than `-`.
  const lld::Result result = lld::lldMain(
      {"ld.lld", "--shared", "--no-undefined", "--threads=1", input.path().c_str(), "-o", "-"},
      messages, messages, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0) throw Error(ErrorKind::internal, "cannot link a kernel: " + complaints);
  return std::move(Output::bytes());
}

}  // namespace cubist::amdgpu
