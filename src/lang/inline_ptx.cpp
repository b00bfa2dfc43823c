#include "cubist/lang/inline_ptx.hpp"

#include <charconv>
#include <string>

namespace cubist::detail {
namespace {

/// As LLVM spells it: `${k}` for `%k`, and `$$` for `$`.
std::string respell(const Format& format, std::size_t registers) {
  std::string text;
  const char* const end = format.text.data() + format.text.size();
  for (const char* next = format.text.data(); next != end;) {
    const char c = *next++;
    std::size_t number = 0;
    const char* const past = c == '%' ? std::from_chars(next, end, number).ptr : next;
    if (past != next) {
      if (number >= registers || past - next > 9) {
        reject(format.where, "the PTX names %" + std::string(next, past) + ", but has only " +
                                 std::to_string(registers) + " results and operands");
      }
      text += "${" + std::to_string(number) + "}";
      next = past;
    } else if (c == '\0') {
      reject(format.where, "the PTX holds a zero byte");
    } else {
      if (c == '%' && next != end && *next == '%') ++next;
      text.append(c == '$' ? 2 : 1, c);
    }
  }
  return text;
}

}  // namespace

Handle record_ptx(const Format& text, Type result, std::initializer_list<Operand> operands) {
  const std::string spelled = respell(text, result.width + operands.size());
  if (result.width != 0 && !result.is_bool() && result.lane().bytes() == 1) {
    reject(text.where, "PTX has no register for " + result.lane().name());
  }
  // A byte, which no register holds, stands for no result.
  return record(Op::inline_ptx, result.width != 0 ? result : Type{Element::u8}, operands,
                intern(spelled, text.where), text.where);
}

}  // namespace cubist::detail
