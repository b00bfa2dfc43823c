#include "runtime/host/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>

#include "cubist/error.hpp"

namespace cubist::runtime {
namespace {

/// Files of variables keep their quotes under `docker --env-file`, and their CR from Windows.
std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\n\r";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

}  // namespace

Setting::Setting(std::string_view name, std::string_view text)
    : name_(name), text_(text), word_(trimmed(text)) {
  for (char& c : word_) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
}

std::optional<Setting> Setting::from_variable(const char* name) {
  Setting setting(name, trimmed(environment_variable(name)));
  if (is_among(setting.word_, {"", "auto", "default"})) return std::nullopt;
  return setting;
}

bool Setting::is_on() const {
  return is_among(word_, {"on", "1", "true", "t", "yes", "y", "enable", "enabled", "always"});
}

bool Setting::is_off() const {
  return is_among(word_, {"off", "0", "-1", "false", "f", "no", "n", "disable", "disabled", "never",
                          "none", "null", "nil"});
}

bool Setting::is_amount() const {
  const std::size_t end = std::min(word_.find_first_not_of("+-0123456789.,"), word_.size());
  if (word_.find_first_of("0123456789") >= end) return false;
  std::string_view unit = trimmed(std::string_view(word_).substr(end));
  if (unit.find_first_of("kmgt") == 0) unit.remove_prefix(1);
  return is_among(unit, {"", "b", "i", "ib", "%"});
}

std::size_t Setting::bytes() const {
  if ((is_off() && word_ != "0") || word_ == "unlimited") return SIZE_MAX;
  double number = 0;
  const auto [rest, problem] = std::from_chars(word_.data(), word_.data() + word_.size(), number);
  const std::string_view unit = trimmed(rest);
  constexpr std::array<std::string_view, 5> prefixes{"", "k", "m", "g", "t"};
  for (int power = 0; const std::string_view prefix : prefixes) {
    const double bytes = std::ldexp(number, 10 * power++);
    if (!unit.starts_with(prefix) || !is_among(unit.substr(prefix.size()), {"", "b", "i", "ib"}))
      continue;
    // A fraction of a byte has lost its unit.
    const bool is_whole = !prefix.empty() || bytes == std::floor(bytes);
    if (problem == std::errc{} && is_whole && bytes >= 0 && bytes < 0x1p64)
      return static_cast<std::size_t>(bytes);
  }
  reject("a size such as 4096, 512M or 1.5G");
}

std::string Setting::path(std::string_view what) const {
  if (word_.empty() || is_off() || (word_ == "/dev/null" && what == "folder")) return {};
  const std::string wanted = "the path of a " + std::string(what);
  if (is_on() || is_amount() || is_among(word_, {"all", "stdout", "stderr", "-"}))
    reject(wanted + ", such as ./" + word_ + ", or off");
  if (text_[0] != '~' && text_[0] != '$') return text_;
  const std::string home = environment_variable("HOME");
  if (!home.starts_with('/') || (text_ != "~" && !text_.starts_with("~/")))
    reject(wanted + " in full, as no shell has expanded its " + text_[0]);
  return home + text_.substr(1);
}

void Setting::reject(const std::string& wanted) const {
  throw Error(ErrorKind::invalid_argument, name_ + " is '" + text_ + "', but must be " + wanted);
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace cubist::runtime
