#include "support/errors.hpp"

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cubist::test {
namespace {

thread_local Location blamed;
thread_local Location cited;

std::string line_after(Location where) {
  return std::filesystem::path(where.file).filename().string() + ":" +
         std::to_string(where.line + 1);
}

}  // namespace

std::string expect_error(ErrorKind kind, const Phrases& phrases,
                         const std::function<void()>& action, Location where) {
  const testing::ScopedTrace trace(where.file, static_cast<int>(where.line), "expected here");
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    for (const std::string& phrase : phrases) EXPECT_THAT(error.what(), testing::HasSubstr(phrase));
    return error.what();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

void blame_next_line(Location where) { blamed = where; }

void cite_next_line(Location where) { cited = where; }

void expect_error_at_line(ErrorKind kind, const Phrases& phrases,
                          const std::function<void()>& action, Location where) {
  blamed = cited = {};
  const std::string message = expect_error(kind, phrases, action, where);
  const testing::ScopedTrace trace(where.file, static_cast<int>(where.line), "expected here");
  ASSERT_NE(blamed.file, nullptr) << "the kernel blamed no line";
  EXPECT_THAT(message, testing::StartsWith(line_after(blamed) + ":"));
  if (cited.file != nullptr) {
    EXPECT_THAT(message, testing::HasSubstr(line_after(cited)));
  }
}

}  // namespace cubist::test
