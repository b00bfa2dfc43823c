#include "compiler/llvm/nvptx/ptxas_rewrites.hpp"

#include <array>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace cubist::nvptx {
namespace {

/// Each has a flag of its own, and so a test.
struct Rewrite {
  Workaround flag;
  llvm::StringRef clue;  ///< Spares most lines the match.
  llvm::Regex pattern;
  llvm::StringRef replacement;
  bool (*is_needed)(llvm::StringRef ptx) = nullptr;  ///< Null if it always is.
};

bool subtracts_64_bits(llvm::StringRef ptx) {
  return ptx.contains("\tsub.s64") || ptx.contains("\tneg.s64");
}

const auto& rewrites() {
  // clang-format off
  static const auto& all = *new std::array{
      Rewrite{Workaround::add_sign_bit_by_xor,
              ", -", llvm::Regex(R"(^[[:blank:]]add\.s(16.*, -32768;|32.*, -2147483648;|64.*, -9223372036854775808;)$)"),
              R"(\txor.b\1)"},
      Rewrite{Workaround::widen_16_bit_min_max,
              "16 \t", llvm::Regex(R"(^[[:blank:]](min|max)\.([su])16[[:blank:]]+(.*), (.*), (.*);$)"),
              R"(\t{ .reg .b32 a, b; cvt.\g<2>32.\g<2>16 a, \4; cvt.\g<2>32.\g<2>16 b, \5; \1.\g<2>32 a, a, b; cvt.u16.u32 \3, a; })"},
      Rewrite{Workaround::widen_16_bit_neg_abs,
              "16 \t", llvm::Regex(R"(^[[:blank:]](neg|abs)\.s16[[:blank:]]+(.*), (.*);$)"),
              R"(\t{ .reg .b32 a; cvt.s32.s16 a, \3; \1.s32 a, a; cvt.u16.u32 \2, a; })"},
      Rewrite{Workaround::expand_integer_abs,
              "\tabs.s", llvm::Regex(R"(^[[:blank:]]abs\.s(32|64)[[:blank:]]+(.*), (.*);$)"),
              R"(\t{ .reg .b\g<1> a; neg.s\g<1> a, \3; max.s\g<1> \2, a, \3; })"},
      Rewrite{Workaround::split_16x2_arithmetic,
              "16x2 \t", llvm::Regex(R"(^[[:blank:]](add|min|max)\.([su])16x2[[:blank:]]+(.*), (.*), (.*);$)"),
              R"(\t{ .reg .b32 a, b, c; bfe.\g<2>32 a, \4, 0, 16; bfe.\g<2>32 b, \5, 0, 16; \1.\g<2>32 c, a, b; )"
              R"(bfe.\g<2>32 a, \4, 16, 16; bfe.\g<2>32 b, \5, 16, 16; \1.\g<2>32 a, a, b; prmt.b32 \3, c, a, 0x5410; })"},
      Rewrite{Workaround::isolate_fp8_results,
              "\tcvt.rn.satfinite.e", llvm::Regex(R"(^[[:blank:]](cvt\.rn\.satfinite\.e.m.x2\.f32) ([^,]*), ([^,]*), (.*);$)"),
              R"(\t{ .reg .b16 pair; .reg .b32 word; \1 pair, \4, \3; cvt.u32.u16 word, pair; prmt.b32 word, word, 0, 0x4401; cvt.u16.u32 \2, word; })"},
      Rewrite{Workaround::isolate_fp8_operands,
              "\tcvt.rn.f16x2.e", llvm::Regex(R"(^[[:blank:]](cvt\.rn\.f16x2\.e.m.x2 [^,]*), (.*);$)"),
              R"(\t{ .reg .b16 pair; .reg .b32 word; cvt.u32.u16 word, \2; cvt.u16.u32 pair, word; \1, pair; })"},
      Rewrite{Workaround::widen_mul_hi,
              "\tmul.hi.u32", llvm::Regex(R"(^[[:blank:]]mul\.hi\.u32[[:blank:]]+([^,]*), (.*);$)"),
              R"(\t{ .reg .b64 wide; .reg .b32 low; mul.wide.u32 wide, \2; mov.b64 {low, \1}, wide; })",
              subtracts_64_bits},
      Rewrite{Workaround::select_negative_zero_as_bits,
              " 0f80000000,", llvm::Regex(R"(^[[:blank:]]selp\.f32(.*)$)"),
              R"(\tselp.b32\1)"},
      Rewrite{Workaround::truncate_before_storing_32,
              "\tst.", llvm::Regex(R"(^[[:blank:]](st\.[^ ]*b(8|16)[[:blank:]]+\[.*\]), (%r[0-9]+);$)"),
              R"(\t{ .reg .b16 low, high; mov.b32 {low, high}, \3; \1, low; })"},
      Rewrite{Workaround::truncate_before_storing_64,
              "\tst.", llvm::Regex(R"(^[[:blank:]](st\.[^ ]*b(8|16|32)[[:blank:]]+\[.*\]), (%rd[0-9]+);$)"),
              R"(\t{ .reg .b32 low; cvt.u32.u64 low, \3; \1, low; })"},
  };
  // clang-format on
  return all;
}

}  // namespace

std::string rewrite_for_ptxas(llvm::StringRef ptx, Workarounds workarounds) {
  const auto needed = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_filter_range(rewrites(), [&](const Rewrite& candidate) {
        return workarounds.has(candidate.flag) &&
               (candidate.is_needed == nullptr || candidate.is_needed(ptx));
      })));
  std::string result;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    const auto* rule = llvm::find_if(needed, [&](const Rewrite* candidate) {
      return line.contains(candidate->clue) && candidate->pattern.match(line);
    });
    result += rule == needed.end() ? line.str() : (*rule)->pattern.sub((*rule)->replacement, line);
    result += '\n';
  }
  return result;
}

}  // namespace cubist::nvptx
