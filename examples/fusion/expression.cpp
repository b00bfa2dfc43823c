#include "expression.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace fusion {
namespace {

/// `function` is generic, so one formula serves the device and the host.
template <class Function>
constexpr Operation unary(std::string_view name, Function /*function*/) {
  return {name, 1, [](const Lanes& a, const Lanes& /*b*/) -> Lanes { return Function{}(a); },
          [](double a, double /*b*/) -> double { return Function{}(a); }};
}

template <class Function>
constexpr Operation binary(std::string_view name, Function /*function*/) {
  return {name, 2, [](const Lanes& a, const Lanes& b) -> Lanes { return Function{}(a, b); },
          [](double a, double b) -> double { return Function{}(a, b); }};
}

// The host's versions. Those for device values are found by argument-dependent lookup.
using std::cos, std::erf, std::exp, std::fabs, std::log, std::pow, std::sin, std::sqrt, std::tanh;
double min(double a, double b) { return a < b || std::isnan(a) ? a : b; }
double max(double a, double b) { return a > b || std::isnan(a) ? a : b; }

constexpr std::array all_operations{
    binary("+", [](auto& a, auto& b) { return a + b; }),
    binary("-", [](auto& a, auto& b) { return a - b; }),
    binary("*", [](auto& a, auto& b) { return a * b; }),
    binary("/", [](auto& a, auto& b) { return a / b; }),
    unary("neg", [](auto& a) { return -a; }),
    unary("abs", [](auto& a) { return fabs(a); }),
    unary("sqrt", [](auto& a) { return sqrt(a); }),
    unary("exp", [](auto& a) { return exp(a); }),
    unary("log", [](auto& a) { return log(a); }),
    unary("sin", [](auto& a) { return sin(a); }),
    unary("cos", [](auto& a) { return cos(a); }),
    unary("tanh", [](auto& a) { return tanh(a); }),
    unary("erf", [](auto& a) { return erf(a); }),
    binary("pow", [](auto& a, auto& b) { return pow(a, b); }),
    binary("min", [](auto& a, auto& b) { return min(a, b); }),
    binary("max", [](auto& a, auto& b) { return max(a, b); }),
};

bool is_name_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// Past the end if there is none of that name.
std::size_t number_of(std::string_view name) {
  return std::ranges::find(all_operations, name, &Operation::name) - all_operations.begin();
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression parse() && {
    sum();
    if (position_ != text_.size()) fail(position_, "expected an operator");
    return std::move(result_);
  }

 private:
  static constexpr int max_depth = 200;

  [[noreturn]] void fail(std::size_t position, const std::string& message) const {
    throw std::invalid_argument(message + " at column " + std::to_string(position + 1) + "\n  " +
                                std::string(text_) + "\n  " + std::string(position, ' ') + "^");
  }

  /// Skips blanks, then takes the next character if it is in `set`. Empty if it is not.
  std::string_view take(std::string_view set) {
    position_ = std::min(text_.find_first_not_of(" \t\n", position_), text_.size());
    if (text_.find_first_of(set, position_) != position_) return {};
    return text_.substr(position_++, 1);
  }

  void expect(std::string_view symbol, const std::string& otherwise) {
    if (take(symbol).empty()) fail(position_, otherwise);
  }

  void emit(std::string_view operation) {
    result_.steps.push_back({Step::Kind::operation, number_of(operation)});
  }

  void chain(std::string_view symbols, void (Parser::*operand)()) {
    (this->*operand)();
    for (auto symbol = take(symbols); !symbol.empty(); symbol = take(symbols)) {
      (this->*operand)();
      emit(symbol);
    }
  }
  void sum() { chain("+-", &Parser::product); }
  void product() { chain("*/", &Parser::factor); }

  void factor() {
    if (++depth_ > max_depth) fail(position_, "the expression nests more than 200 deep");
    if (!take("-").empty()) {
      factor();
      emit("neg");
    } else if (!take("(").empty()) {
      sum();
      expect(")", "expected an operator or )");
    } else if (text_.find_first_of("0123456789.", position_) == position_) {
      constant();
    } else {
      input_or_call();
    }
    --depth_;
  }

  void constant() {
    float value = 0;
    const auto [end, error] =
        std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc{}) fail(position_, "expected a number in the range of a float");
    position_ = end - text_.data();
    result_.steps.push_back({.kind = Step::Kind::constant, .constant = value});
  }

  void input_or_call() {
    const std::size_t start = position_;
    while (position_ < text_.size() && is_name_character(text_[position_])) ++position_;
    const std::string name(text_.substr(start, position_ - start));
    if (name.empty()) fail(start, "expected a name, a number or (");
    if (number_of(name) < all_operations.size()) return call(all_operations[number_of(name)]);
    if (!take("(").empty()) {
      std::string known;
      for (const Operation& operation : all_operations) {
        if (is_name_character(operation.name.front())) known += " " + std::string(operation.name);
      }
      fail(start, "expected one of" + known + ", not " + name + ",");
    }
    std::vector<std::string>& inputs = result_.inputs;
    const std::size_t number = std::ranges::find(inputs, name) - inputs.begin();
    if (number == inputs.size()) inputs.push_back(name);
    result_.steps.push_back({Step::Kind::input, number});
  }

  void call(const Operation& function) {
    const std::string usage =
        "expected " + std::string(function.name) + (function.operands == 1 ? "(x)" : "(x, y)");
    for (int operand = 0; operand < function.operands; ++operand) {
      expect(operand == 0 ? "(" : ",", usage);
      sum();
    }
    expect(")", usage);
    emit(function.name);
  }

  std::string_view text_;
  std::size_t position_ = 0;
  int depth_ = 0;
  Expression result_;
};

}  // namespace

std::span<const Operation> operations() { return all_operations; }

Expression parse(std::string_view text) { return Parser(text).parse(); }

}  // namespace fusion
