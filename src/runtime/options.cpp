#include "runtime/options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "cubist/compile.hpp"
#include "cubist/error.hpp"

namespace cubist::runtime {
namespace {

template <class T>
using Choices = std::initializer_list<std::pair<std::string_view, T>>;

template <class T>
T choose(std::string_view what, std::string_view given, Choices<T> choices) {
  std::string good;
  for (const auto& [name, value] : choices) {
    if (name == given) return value;
    good += (good.empty() ? "" : ", ") + std::string(name);
  }
  throw Error(ErrorKind::invalid_argument,
              std::string(what) + " is '" + std::string(given) + "', but must be one of: " + good);
}

template <class T>
void fill_from(const char* variable, std::optional<T>& option, Choices<T> choices) {
  const std::string given = environment_variable(variable);
  if (!option && !given.empty()) option = choose(variable, given, choices);
}

/// A whole number, perhaps followed by K, M or G for a power of 1024.
std::size_t parse_bytes(const char* variable, const std::string& given) {
  std::size_t number = 0;
  const auto [rest, problem] = std::from_chars(given.data(), given.data() + given.size(), number);
  constexpr std::array<std::string_view, 4> units{"", "K", "M", "G"};
  const auto shift = 10 * static_cast<unsigned>(std::ranges::find(units, rest) - units.begin());
  if (problem == std::errc{} && shift < 10 * units.size() && number <= SIZE_MAX >> shift)
    return number << shift;
  throw Error(ErrorKind::invalid_argument, std::string(variable) + " is '" + given +
                                               "', but must be a size such as 4096, 512M or 8G");
}

std::string usual_cache_folder() {
  if (std::string chosen = environment_variable("CUBIST_CACHE"); !chosen.empty()) return chosen;
  const std::string caches = environment_variable("XDG_CACHE_HOME");
  if (caches.starts_with('/')) return caches + "/cubist";
  const std::string home = environment_variable("HOME");
  return home.empty() ? "off" : home + "/.cache/cubist";
}

/// For a file that is used later, when the program may be in another folder.
void make_absolute(std::string& path) {
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(path, failure);
  if (!failure) path = absolute;
}

void complete_services(DeviceOptions& options) {
  if (!options.cache_folder) options.cache_folder = usual_cache_folder();
  if (options.cache_folder->empty()) options.cache_folder = "off";
  if (options.cache_folder != "off") make_absolute(*options.cache_folder);
  if (!options.cache_limit_bytes) {
    const std::string limit = environment_variable("CUBIST_CACHE_LIMIT");
    options.cache_limit_bytes = parse_bytes("CUBIST_CACHE_LIMIT", limit.empty() ? "1G" : limit);
  }
  fill_from("CUBIST_TUNE", options.tune, {{"on", true}, {"off", false}});
  if (!options.profile_file) options.profile_file = environment_variable("CUBIST_PROFILE");
  if (!options.profile_file->empty()) make_absolute(*options.profile_file);
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

DeviceOptions complete_options(DeviceOptions options) {
  const Choices<int> plane_sizes{{"4", 4}, {"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}};
  if (options.plane_size)
    choose("the plane size", std::to_string(*options.plane_size), plane_sizes);
  fill_from("CUBIST_PLANE_SIZE", options.plane_size, plane_sizes);
  fill_from("CUBIST_CHECKS", options.checks,
            {{"silent", Checks::silent}, {"report", Checks::report}});
  fill_from("CUBIST_LOG", options.log,
            {{"off", LogLevel::off}, {"warning", LogLevel::warning}, {"info", LogLevel::info}});
  fill_from("CUBIST_INSTRUCTION_SET", options.instruction_set,
            {{"native", InstructionSet::native}, {"avx2", InstructionSet::avx2}});
  options.instruction_set = options.instruction_set.value_or(InstructionSet::native);
  options.checks = options.checks.value_or(Checks::silent);
  options.log = options.log.value_or(LogLevel::warning);
  if (const std::string cap = environment_variable("CUBIST_MEMORY_CAP");
      !options.memory_cap_bytes && !cap.empty())
    options.memory_cap_bytes = parse_bytes("CUBIST_MEMORY_CAP", cap);
  if (!options.dump_folder) options.dump_folder = environment_variable("CUBIST_DUMP");
  if (!options.dump_target) options.dump_target = environment_variable("CUBIST_DUMP_TARGET");
  if (!options.dump_target->empty()) target_named(*options.dump_target);  // throws if unknown
  complete_services(options);
  return options;
}

}  // namespace cubist::runtime
