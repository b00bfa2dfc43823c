#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <string>

namespace cubist::base {

/// A library that is opened at run time, so that building needs none. It is never closed.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* file) : handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) failure_ = dlerror();
  }

  /// Whether the process has it already.
  static bool is_loaded(const char* file) {
    return dlopen(file, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  }

  [[nodiscard]] bool is_open() const { return handle_ != nullptr; }
  /// The loader's error message if it is not open, or else the first symbol that `require` missed.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// Null if it is absent.
  template <class Pointer>
  [[nodiscard]] Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(is_open() ? dlsym(handle_, symbol) : nullptr);
  }
  /// The same, but absence is a `failure`.
  template <class Pointer>
  Pointer require(const char* symbol) {
    const auto address = find<Pointer>(symbol);
    if (address == nullptr && failure_.empty()) failure_ = symbol;
    return address;
  }

  /// The file that holds a function, with links resolved.
  template <class Function>
  static std::filesystem::path file_of(Function* function) {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(function), &library);
    std::error_code ignored;
    return std::filesystem::weakly_canonical(library.dli_fname, ignored);
  }

 private:
  void* handle_;
  std::string failure_;
};

}  // namespace cubist::base
