#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cubist/cubist.hpp>

namespace fusion {

using Lanes = cubist::Vec<cubist::F32>;

/// An operator or a function. One that takes a single operand ignores the second.
struct Operation {
  std::string_view name;
  int operands;
  Lanes (*on_device)(const Lanes& a, const Lanes& b);
  double (*on_host)(double a, double b);
};
std::span<const Operation> operations();

/// Pushes an input or a constant, or replaces the top of the stack by an operation's result.
struct Step {
  enum class Kind : std::uint8_t { input, constant, operation } kind;
  std::size_t number = 0;  ///< Of the input or the operation.
  float constant = 0;
};

struct Expression {
  std::vector<std::string> inputs;  ///< In the order in which they first appear.
  std::vector<Step> steps;
};

/// Reads names, numbers, `+ - * /`, brackets and the functions among `operations()`.
/// Throws `std::invalid_argument`, with a message that points at the syntax error.
Expression parse(std::string_view text);

/// Runs the steps on any kind of value: `leaf(step)` gives that of an input or a constant, and
/// `apply(operation, a, b)` combines two.
template <class Leaf, class Apply>
auto evaluate(const std::vector<Step>& steps, const Leaf& leaf, const Apply& apply) {
  std::vector<decltype(leaf(steps.front()))> stack;
  for (const Step& step : steps) {
    if (step.kind != Step::Kind::operation) {
      stack.push_back(leaf(step));
      continue;
    }
    const Operation& operation = operations()[step.number];
    const auto result = apply(operation, *(stack.end() - operation.operands), stack.back());
    stack.erase(stack.end() - operation.operands, stack.end());
    stack.push_back(result);
  }
  return stack.back();
}

}  // namespace fusion
