#include "base/print_format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/float_environment.hpp"
#include "cubist/error.hpp"
#include "cubist/small_float.hpp"

namespace cubist::base {
namespace {

constexpr std::size_t max_number_in_spec = 999;
/// Room for the largest double in fixed notation, at the largest precision.
using Digits = std::array<char, max_number_in_spec + 320>;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid_kernel, message);
}

[[noreturn]] void refuse_spec(std::string_view spec, const std::string& reason) {
  refuse("print cannot use {:" + std::string(spec) + "}" + reason);
}

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool starts_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

/// Removes the next character and gives it, if it is in `set`; otherwise gives 0.
char take(std::string_view& rest, std::string_view set) {
  if (rest.empty() || !is_one_of(rest.front(), set)) return 0;
  const char taken = rest.front();
  rest.remove_prefix(1);
  return taken;
}

std::optional<std::size_t> take_number(std::string_view& rest) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc{}) return std::nullopt;
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  return number;
}

struct Placeholder {
  std::string before;
  std::size_t argument;
  std::string_view spec;
};
struct Pieces {
  std::vector<Placeholder> placeholders;
  std::string after;
};

void require_each_used(const Pieces& pieces, std::size_t arguments) {
  std::vector<bool> used(arguments);
  std::size_t needed = 0;
  for (const Placeholder& placeholder : pieces.placeholders) {
    needed = std::max(needed, placeholder.argument + 1);
    if (placeholder.argument < arguments) used[placeholder.argument] = true;
  }
  if (needed != arguments) {
    refuse("the format of print takes " + std::to_string(needed) +
           (needed == 1 ? " value" : " values") + ", but was given " + std::to_string(arguments));
  }
  if (const auto unused = std::ranges::find(used, false); unused != used.end()) {
    refuse("the format of print has no {" + std::to_string(unused - used.begin()) + "}");
  }
}

Pieces split(std::string_view rest, std::size_t arguments) {
  Pieces pieces;
  std::size_t unnumbered = 0;
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (!is_one_of(c, "{}") || take(rest, {&c, 1}) != 0) {
      pieces.after += c;
      continue;
    }
    const std::size_t close = rest.find('}');
    if (c == '}' || close == std::string_view::npos) {
      refuse(std::string("the format of print has an unmatched ") + c + ": write " + c + c +
             " for the character itself");
    }
    const std::string_view whole = rest.substr(0, close);
    rest.remove_prefix(close + 1);
    std::string_view spec = whole;
    const std::optional<std::size_t> number = take_number(spec);
    if ((!spec.empty() && take(spec, ":") == 0) || number > max_number_in_spec) {
      refuse("the format of print has {" + std::string(whole) +
             "}, but a placeholder looks like {}, {0} or {:8.3f}");
    }
    pieces.placeholders.push_back(
        {std::exchange(pieces.after, {}), number ? *number : unnumbered++, spec});
  }
  if (unnumbered != 0 && unnumbered != pieces.placeholders.size()) {
    refuse("the format of print numbers some placeholders: number all of them, or none");
  }
  require_each_used(pieces, arguments);
  return pieces;
}

FormatSpec parse_spec(std::string_view text) {
  FormatSpec spec;
  std::string_view rest = text;
  std::size_t fill_bytes = 1;
  while (fill_bytes < rest.size() && !starts_a_character(rest[fill_bytes])) ++fill_bytes;
  if (fill_bytes < rest.size() && is_one_of(rest[fill_bytes], "<>^")) {
    spec.fill = rest.substr(0, fill_bytes);
    rest.remove_prefix(fill_bytes);
  }
  spec.align = take(rest, "<>^");
  spec.sign = take(rest, "+- ");
  spec.shows_base = take(rest, "#") != 0;
  spec.pads_with_zeros = take(rest, "0") != 0;
  spec.width = take_number(rest).value_or(0);
  const bool has_point = take(rest, ".") != 0;
  const std::optional<std::size_t> precision = has_point ? take_number(rest) : std::nullopt;
  spec.type = take(rest, "aAbBcdeEfFgGosxX");
  if (!rest.empty() || has_point != precision.has_value()) {
    refuse_spec(text, ": it must read [[fill]align][sign][#][0][width][.precision][type]");
  }
  if (spec.width > max_number_in_spec || precision > max_number_in_spec) {
    refuse_spec(text, ": a width or a precision is at most 999");
  }
  if (precision) spec.precision = static_cast<int>(*precision);
  return spec;
}

/// `types` are the letters that `what` takes.
FormatSpec parse_spec_for(std::string_view text, const std::string& what, std::string_view types) {
  FormatSpec spec = parse_spec(text);
  const auto unless = [&](bool is_fine, const std::string& reason) {
    if (!is_fine) refuse_spec(text, " for " + what + ": " + reason);
  };
  const bool is_float = is_one_of('f', types);
  const bool is_text = is_one_of(spec.type != 0 ? spec.type : types.front(), "cs");
  unless(spec.type == 0 || is_one_of(spec.type, types),
         "its type letters are " + std::string(types));
  unless(is_float || !spec.precision, "only a float has a precision");
  unless(!spec.shows_base || !(is_float || is_text), "only an integer has a base to show");
  unless(!is_text || (spec.sign == 0 && !spec.pads_with_zeros),
         "only a number has a sign or leading zeros");
  if (is_text && spec.align == 0) spec.align = '<';
  return spec;
}

std::string_view type_letters(Type type) {
  if (type.is_float()) return "aAeEfFgG";
  return type.is_bool() ? "sbBdoxX" : "dbBcoxX";
}

/// Leading zeros go between `prefix` and `body`.
void append_padded(std::string& text, const FormatSpec& spec, std::string_view prefix,
                   std::string_view body) {
  const std::size_t length =
      prefix.size() + static_cast<std::size_t>(std::ranges::count_if(body, starts_a_character));
  const std::size_t spare = spec.width - std::min(spec.width, length);
  const std::size_t zeros = spec.pads_with_zeros && spec.align == 0 ? spare : 0;
  std::size_t left = spare - zeros;
  if (spec.align == '<') left = 0;
  if (spec.align == '^') left = spare / 2;
  for (std::size_t k = 0; k < left; ++k) text += spec.fill;
  text.append(prefix).append(zeros, '0').append(body);
  for (std::size_t k = left + zeros; k < spare; ++k) text += spec.fill;
}

void append_number(std::string& text, const FormatSpec& spec, bool is_negative,
                   std::string_view base, std::span<char> digits) {
  std::string prefix = is_negative ? "-" : "";
  if (!is_negative && is_one_of(spec.sign, "+ ")) prefix = spec.sign;
  if (is_one_of(spec.type, "AEFGX")) {
    for (char& c : digits) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  append_padded(text, spec, prefix.append(base), {digits.data(), digits.size()});
}

void append_integer(std::string& text, const FormatSpec& spec, Type type, std::uint64_t bits) {
  const std::uint64_t sign_bit = std::uint64_t{1} << ((type.bytes() * 8) - 1);
  const bool is_negative = type.is_signed_integer() && (bits & sign_bit) != 0;
  const std::uint64_t magnitude = is_negative ? (sign_bit << 1U) - bits : bits;
  int base = 10;
  if (is_one_of(spec.type, "bB")) base = 2;
  if (spec.type == 'o') base = 8;
  if (is_one_of(spec.type, "xX")) base = 16;
  std::string marker;
  if (spec.shows_base && base == 8 && magnitude != 0) marker = "0";
  if (spec.shows_base && (base == 2 || base == 16)) marker = {'0', spec.type};
  Digits digits;
  char* end = std::to_chars(digits.begin(), digits.end(), magnitude, base).ptr;
  append_number(text, spec, is_negative, marker, {digits.begin(), end});
}

template <class Float>
void append_float(std::string& text, FormatSpec spec, Float value) {
  std::chars_format notation = std::chars_format::general;
  if (is_one_of(spec.type, "aA")) notation = std::chars_format::hex;
  if (is_one_of(spec.type, "eE")) notation = std::chars_format::scientific;
  if (is_one_of(spec.type, "fF")) notation = std::chars_format::fixed;
  if (is_one_of(spec.type, "eEfFgG") && !spec.precision) spec.precision = 6;
  Digits digits;
  const auto spell = [&](auto... options) {
    return std::to_chars(digits.begin(), digits.end(), std::abs(value), options...).ptr;
  };
  char* end = nullptr;
  if (spec.precision) {
    end = spell(notation, *spec.precision);
  } else {
    end = spec.type != 0 ? spell(notation) : spell();
  }
  spec.pads_with_zeros = spec.pads_with_zeros && std::isfinite(value);
  // Devices disagree on the sign of a NaN that they compute.
  const bool is_negative = std::signbit(value) && !std::isnan(value);
  append_number(text, spec, is_negative, "", {digits.begin(), end});
}

void append_lane(std::string& text, const FormatSpec& spec, Type type, std::uint64_t bits) {
  if (type.element == Element::f64) {
    append_float(text, spec, std::bit_cast<double>(bits));
  } else if (type.is_float() && type.bytes() == sizeof(float)) {
    append_float(text, spec, std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  } else if (type.is_float()) {
    append_float(text, spec, static_cast<float>(detail::decode_float(type.element, bits)));
  } else if (type.is_bool() && (spec.type == 0 || spec.type == 's')) {
    append_padded(text, spec, "", bits != 0 ? "true" : "false");
  } else if (spec.type == 'c') {
    append_padded(text, spec, "", std::string(1, static_cast<char>(bits)));
  } else {
    append_integer(text, spec, type, bits);
  }
}

void append_escaped(std::string& format, std::string_view text) {
  for (const char c : text) format.append(is_one_of(c, "{}") ? 2 : 1, c);
}

}  // namespace

PrintFormat::PrintFormat(std::string_view format, std::span<const Type> types) {
  std::vector<std::size_t> first_lanes{0};
  for (const Type type : types) {
    first_lanes.push_back(first_lanes.back() + static_cast<std::size_t>(type.width));
  }
  Pieces pieces = split(format, types.size());
  for (Placeholder& placeholder : pieces.placeholders) {
    const Type type = types[placeholder.argument];
    fields_.push_back({std::move(placeholder.before),
                       parse_spec_for(placeholder.spec, type.name(), type_letters(type)), type,
                       first_lanes[placeholder.argument]});
  }
  after_ = std::move(pieces.after);
}

void PrintFormat::append_to(std::string& text, std::span<const std::uint64_t> lanes) const {
  const DefaultFloatEnvironment keeps_subnormals;
  for (const Field& field : fields_) {
    text += field.before;
    const auto width = static_cast<std::size_t>(field.type.width);
    for (std::size_t lane = 0; lane < width; ++lane) {
      if (width > 1) text += lane == 0 ? "[" : ", ";
      append_lane(text, field.spec, field.type.lane(), lanes[field.first_lane + lane]);
    }
    if (width > 1) text += ']';
  }
  text += after_;
}

std::string embed_text(std::string_view format, std::span<const Argument> arguments) {
  const Pieces pieces = split(format, arguments.size());
  std::string result;
  for (const Placeholder& placeholder : pieces.placeholders) {
    append_escaped(result, placeholder.before);
    if (const auto& text = arguments[placeholder.argument].text) {
      std::string padded;
      append_padded(padded, parse_spec_for(placeholder.spec, "text", "s"), "", *text);
      append_escaped(result, padded);
    } else {
      std::size_t first = 0;
      for (const Argument& earlier : arguments.first(placeholder.argument)) first += earlier.values;
      const std::size_t count = arguments[placeholder.argument].values;
      for (std::size_t k = 0; k < count; ++k) {
        if (count > 1) result += k == 0 ? "[" : ", ";
        result += "{" + std::to_string(first + k) + ":" + std::string(placeholder.spec) + "}";
      }
      if (count > 1) result += ']';
    }
  }
  append_escaped(result, pieces.after);
  return result;
}

}  // namespace cubist::base
