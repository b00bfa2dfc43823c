#include "cubist/lang/print.hpp"

#include <string>
#include <vector>

#include "base/print_format.hpp"
#include "cubist/detail/front_end.hpp"
#include "cubist/error.hpp"
#include "trace/record/log.hpp"

namespace cubist::detail {

void record_text(Op op, std::vector<Operand> values, const Format& format,
                 std::span<const Printed> arguments) {
  std::vector<base::Argument> parts;
  std::vector<Type> types;
  int lanes = 0;
  for (const Printed& argument : arguments) {
    parts.push_back({argument.text, argument.values.size()});
    for (const Operand& value : argument.values) {
      values.push_back(value);
      types.push_back(value.handle.type());
      lanes += types.back().width;
    }
  }
  const int most = op == Op::print ? trace::log::max_printed_lanes : trace::log::max_asserted_lanes;
  if (lanes > most) {
    reject(format.where, std::string(op == Op::print ? "one print" : "one device_assert") +
                             " takes at most " + std::to_string(most) + " lanes, but was given " +
                             std::to_string(lanes));
  }
  std::string for_values;
  try {
    for_values = base::embed_text(format.text, parts);
    const base::PrintFormat checked(for_values, types);
  } catch (const Error& error) {
    reject(format.where, error.what());
  }
  record(op, {}, values, intern(for_values, format.where), format.where);
}

void record_print(const Format& format, std::initializer_list<Printed> arguments) {
  record_text(Op::print, {}, format, arguments);
}

void record_assertion(const Operand& condition, const Format& format,
                      std::initializer_list<Printed> arguments) {
  const Operand holds{make({Element::boolean}, condition), condition.where};
  record_text(Op::assertion, {holds}, {format.text, condition.where}, arguments);
}

}  // namespace cubist::detail
