#include "runtime/host/options.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <sstream>
#include <string_view>

#include "cubist/compile.hpp"
#include "runtime/host/settings.hpp"

namespace cubist::runtime {
namespace {

template <class T>
struct Choice {
  std::string_view name;
  T value;
  /// Which other words mean it.
  bool (Setting::*is_meant)() const = nullptr;
};
template <class T>
using Choices = std::initializer_list<Choice<T>>;

template <class T>
T choose(const Setting& setting, Choices<T> choices) {
  std::string good;
  for (const auto& [name, value, is_meant] : choices) {
    if (name == setting.word() || (is_meant != nullptr && (setting.*is_meant)())) return value;
    good += (good.empty() ? "" : ", ") + std::string(name);
  }
  setting.reject("one of: " + good);
}

template <class T>
void fill_from(const char* variable, std::optional<T>& option, Choices<T> choices) {
  if (option) return;
  if (const auto setting = Setting::from_variable(variable)) option = choose(*setting, choices);
}

/// The option if it is set, else the variable.
std::optional<Setting> setting_of(const std::optional<std::string>& option, std::string_view name,
                                  const char* variable) {
  return option ? Setting(name, *option) : Setting::from_variable(variable);
}

/// For a file that is used later, when the program may be in another folder.
std::string made_absolute(const std::string& path) {
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(path, failure);
  return failure ? path : absolute.string();
}

std::string cache_folder(const std::optional<Setting>& setting) {
  if (setting && !setting->is_on()) {
    if (setting->is_amount() && !setting->is_off())
      setting->reject("the path of a folder: a size belongs in CUBIST_CACHE_LIMIT");
    const std::string folder = setting->path("folder");
    return folder.empty() ? "off" : made_absolute(folder);
  }
  const std::string caches = environment_variable("XDG_CACHE_HOME");
  if (caches.starts_with('/')) return caches + "/cubist";
  const std::string home = environment_variable("HOME");
  return home.starts_with('/') ? home + "/.cache/cubist" : "off";
}

std::string dump_target(const std::optional<Setting>& setting) {
  if (!setting || setting->word().empty() || setting->is_off()) return {};
  const std::vector<std::string> known = target_names();
  const std::vector<std::string> names = dump_targets_in(setting->word()).names;
  const auto is_known = [&](const std::string& name) {
    return std::ranges::count(known, name) != 0;
  };
  if (names.empty() || !std::ranges::all_of(names, is_known)) {
    std::string good;
    for (const std::string& each : known) good += (good.empty() ? "" : ", ") + each;
    setting->reject("one of: " + good + "; or several, with commas between them");
  }
  return setting->word();
}

void complete_sizes(DeviceOptions& options) {
  if (!options.cache_limit_bytes) {
    const auto limit = Setting::from_variable("CUBIST_CACHE_LIMIT");
    options.cache_limit_bytes = limit ? limit->bytes() : std::size_t{1} << 30U;
  }
  if (const auto cap = Setting::from_variable("CUBIST_MEMORY_CAP");
      !options.memory_cap_bytes && cap && !cap->is_off() && cap->bytes() != SIZE_MAX)
    options.memory_cap_bytes = cap->bytes();
}

void complete_threads(DeviceOptions& options) {
  const std::optional<Setting> setting =
      options.threads ? Setting("the number of threads", std::to_string(*options.threads))
                      : Setting::from_variable("CUBIST_THREADS");
  options.threads.reset();
  if (!setting || setting->word() == "0" || setting->word() == "all") return;
  const std::string& word = setting->word();
  int count = 0;
  const char* end = std::to_address(word.end());
  if (std::from_chars(word.data(), end, count).ptr != end || count < 1)
    setting->reject("a whole number of threads, or 0 for one on each core");
  options.threads = count;
}

void complete_paths(DeviceOptions& options) {
  options.cache_folder =
      cache_folder(setting_of(options.cache_folder, "the cache's folder", "CUBIST_CACHE"));
  options.dump_folder = options.dump_folder
                            ? Setting("dump_folder", *options.dump_folder).path("folder")
                            : usual_dump_folder();
  const auto profile = setting_of(options.profile_file, "profile_file", "CUBIST_PROFILE");
  const std::string file = profile ? profile->path("file") : "";
  options.profile_file = file.empty() ? "" : made_absolute(file);
}

}  // namespace

DumpTargets dump_targets_in(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream >> std::ws, name, ',');) names.push_back(name);
  const bool only_code = std::erase(names, "only") != 0;
  return {std::move(names), only_code};
}

std::string usual_dump_folder() {
  const auto setting = Setting::from_variable("CUBIST_DUMP");
  if (!setting) return {};
  for (const char* code :
       {"ir", "mlir", "llvm", "asm", "ptx", "sass", "cubin", "spirv", "spir-v", "spv", "wgsl"}) {
    if (setting->word() == code)
      setting->reject("the path of a folder, such as ./dumps, which gets every kind of code");
  }
  return setting->path("folder");
}

DeviceOptions complete_options(DeviceOptions options) {
  constexpr auto on = &Setting::is_on;
  constexpr auto off = &Setting::is_off;
  const Choices<int> plane_sizes{{"4", 4}, {"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}};
  if (options.plane_size)
    choose({"the plane size", std::to_string(*options.plane_size)}, plane_sizes);
  fill_from("CUBIST_PLANE_SIZE", options.plane_size, plane_sizes);
  fill_from("CUBIST_CHECKS", options.checks,
            {{"silent", Checks::silent, off}, {"report", Checks::report, on}});
  fill_from(
      "CUBIST_LOG", options.log,
      {{"off", LogLevel::off, off}, {"warning", LogLevel::warning}, {"info", LogLevel::info, on}});
  fill_from("CUBIST_INSTRUCTION_SET", options.instruction_set,
            {{"native", InstructionSet::native},
             {"avx2", InstructionSet::avx2},
             {"avx512", InstructionSet::avx512},
             {"sse4", InstructionSet::sse4}});
  fill_from("CUBIST_TUNE", options.tune, {{"on", true, on}, {"off", false, off}});
  options.instruction_set = options.instruction_set.value_or(InstructionSet::native);
  options.checks = options.checks.value_or(Checks::silent);
  options.log = options.log.value_or(LogLevel::warning);
  options.dump_target =
      dump_target(setting_of(options.dump_target, "dump_target", "CUBIST_DUMP_TARGET"));
  complete_sizes(options);
  complete_threads(options);
  complete_paths(options);
  return options;
}

}  // namespace cubist::runtime
