#include "runtime/compile/dump.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <locale>

#include "cubist/error.hpp"
#include "runtime/host/files.hpp"

namespace cubist::runtime {

Dump dump_to(const std::string& folder, const std::string& kernel_name) {
  if (folder.empty()) return {};
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) {
    throw Error(ErrorKind::invalid_argument,
                "cannot make the dump folder '" + folder + "' (CUBIST_DUMP): " + failure.message());
  }
  static std::atomic<int> compilations = 0;
  std::string stem = kernel_name.substr(0, 100);
  std::ranges::replace_if(
      stem, [](char c) { return !std::isalnum(c, std::locale::classic()); }, '_');
  stem = folder + "/" + stem + "-" + std::to_string(++compilations) + ".";
  return [stem](std::string_view extension, std::string_view text) {
    const std::string path = stem + std::string(extension);
    if (const std::error_code trouble = replace_file(path, text)) {
      throw Error(ErrorKind::invalid_argument,
                  "cannot write the dump '" + path + "' (CUBIST_DUMP): " + trouble.message());
    }
  };
}

}  // namespace cubist::runtime
