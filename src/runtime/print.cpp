#include "cubist/lang/print.hpp"

#include <string>
#include <vector>

#include "cubist/error.hpp"
#include "hal/print_format.hpp"
#include "trace/log.hpp"

namespace cubist::detail {

void record_print(const Format& format, std::initializer_list<Printed> arguments) {
  std::vector<std::optional<std::string_view>> texts;
  std::vector<Operand> values;
  std::vector<Type> types;
  int lanes = 0;
  for (const Printed& argument : arguments) {
    texts.push_back(argument.text);
    if (argument.text) continue;
    values.push_back(argument.value);
    types.push_back(argument.value.handle.type());
    lanes += types.back().width;
  }
  if (lanes > trace::log::max_printed_lanes) {
    reject(format.where, "one print takes at most " +
                             std::to_string(trace::log::max_printed_lanes) +
                             " lanes, but was given " + std::to_string(lanes));
  }
  std::string for_values;
  try {
    for_values = hal::embed_text(format.text, texts);
    const hal::PrintFormat checked(for_values, types);
  } catch (const Error& error) {
    reject(format.where, error.what());
  }
  record(Op::print, {}, values, intern(for_values, format.where), format.where);
}

}  // namespace cubist::detail
