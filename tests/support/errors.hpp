#pragma once

#include <functional>
#include <string>
#include <vector>

#include <cubist/cubist.hpp>

namespace cubist::test {

using Phrases = std::vector<std::string>;

/// Expects `action` to throw an `Error` of this kind whose message has all the phrases.
/// Gives the message.
std::string expect_error(ErrorKind kind, const Phrases& phrases,
                         const std::function<void()>& action, Location where = Location::current());

/// In a kernel: the statement on the next line is the one at fault.
void blame_next_line(Location where = Location::current());
/// In a kernel: the statement on the next line is the cause, which the message must also name.
void cite_next_line(Location where = Location::current());

/// As `expect_error`, and the message must start with the blamed line and hold any cited one.
void expect_error_at_line(ErrorKind kind, const Phrases& phrases,
                          const std::function<void()>& action,
                          Location where = Location::current());

}  // namespace cubist::test
