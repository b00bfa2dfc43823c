#include "backends/cuda/assembler_faults.hpp"

#include <array>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace cubist::cuda {
namespace {

struct Respelling {
  llvm::StringRef clue;  ///< Spares most lines the match.
  llvm::Regex pattern;
  llvm::StringRef replacement;
};

const auto& respellings() {
  // clang-format off
  static const auto& all = *new std::array{
      // It miscounts a loop that steps by the most negative integer. Flipping the sign bit is the same sum.
      Respelling{"-32768;", llvm::Regex(R"(^[[:blank:]]add\.s16(.*, -32768;)$)"), R"(\txor.b16\1)"},
      Respelling{"-2147483648;", llvm::Regex(R"(^[[:blank:]]add\.s32(.*, -2147483648;)$)"), R"(\txor.b32\1)"},
      Respelling{"-9223372036854775808;", llvm::Regex(R"(^[[:blank:]]add\.s64(.*, -9223372036854775808;)$)"), R"(\txor.b64\1)"},
      // It merges a 16-bit minimum with a later comparison of it, and gets the predicate wrong.
      Respelling{"16 \t", llvm::Regex(R"(^[[:blank:]](min|max)\.([su])16[[:blank:]]+(.*), (.*), (.*);$)"),
                 R"(\t{ .reg .b32 a, b; cvt.\g<2>32.\g<2>16 a, \4; cvt.\g<2>32.\g<2>16 b, \5; \1.\g<2>32 a, a, b; cvt.u16.u32 \3, a; })"},
      // It lets the 16-bit negation or magnitude of the most negative integer come out positive.
      Respelling{"16 \t", llvm::Regex(R"(^[[:blank:]](neg|abs)\.s16[[:blank:]]+(.*), (.*);$)"),
                 R"(\t{ .reg .b32 a; cvt.s32.s16 a, \3; \1.s32 a, a; cvt.u16.u32 \2, a; })"},
      // It takes a wider magnitude for never negative, though that of the most negative integer is.
      Respelling{"\tabs.s", llvm::Regex(R"(^[[:blank:]]abs\.s(32|64)[[:blank:]]+(.*), (.*);$)"),
                 R"(\t{ .reg .b\g<1> a; neg.s\g<1> a, \3; max.s\g<1> \2, a, \3; })"},
      // It misreads a constant operand of an instruction on a pair of 16-bit integers.
      Respelling{"16x2 \t", llvm::Regex(R"(^[[:blank:]](add|min|max)\.([su])16x2[[:blank:]]+(.*), (.*), (.*);$)"),
                 R"(\t{ .reg .b32 a, b, c; bfe.\g<2>32 a, \4, 0, 16; bfe.\g<2>32 b, \5, 0, 16; \1.\g<2>32 c, a, b; )"
                 R"(bfe.\g<2>32 a, \4, 16, 16; bfe.\g<2>32 b, \5, 16, 16; \1.\g<2>32 a, a, b; prmt.b32 \3, c, a, 0x5410; })"},
      // Storing the low part of a register that a float instruction wrote, it converts the float.
      Respelling{"\tst.", llvm::Regex(R"(^[[:blank:]](st\.[^ ]*b(8|16)[[:blank:]]+\[.*\]), (%r[0-9]+);$)"),
                 R"(\t{ .reg .b16 low, high; mov.b32 {low, high}, \3; \1, low; })"},
      Respelling{"\tst.", llvm::Regex(R"(^[[:blank:]](st\.[^ ]*b(8|16|32)[[:blank:]]+\[.*\]), (%rd[0-9]+);$)"),
                 R"(\t{ .reg .b32 low; cvt.u32.u64 low, \3; \1, low; })"},
  };
  // clang-format on
  return all;
}

}  // namespace

std::string avoid_assembler_faults(llvm::StringRef ptx) {
  std::string result;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    const auto* rule = llvm::find_if(respellings(), [&](const Respelling& candidate) {
      return line.contains(candidate.clue) && candidate.pattern.match(line);
    });
    result += rule == respellings().end() ? line.str() : rule->pattern.sub(rule->replacement, line);
    result += '\n';
  }
  return result;
}

}  // namespace cubist::cuda
