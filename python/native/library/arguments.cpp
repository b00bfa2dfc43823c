#include "library/arguments.hpp"

namespace cubist::python {

std::string Arguments::complaint(const Named& given, const std::string& wanted) const {
  return call_ + "'s `" + given.name + "` needs " + wanted + ", but was given " +
         nb::repr(given.value).c_str();
}

void Arguments::refuse(const Named& given, const std::string& wanted) const {
  throw nb::type_error(complaint(given, wanted).c_str());
}

nb::object Arguments::member_of(nb::handle enumeration, const Named& given) const {
  if (given.value.type().is(enumeration)) return given.value;
  const nb::object members = enumeration.attr("__members__");
  for (const nb::handle name : members) {
    if (nb::isinstance<nb::str>(given.value) && name.equal(given.value)) return members[name];
  }
  const auto names = nb::cast<std::string>(nb::str(", ").attr("join")(members));
  throw Error(ErrorKind::invalid_argument, complaint(given, "one of " + names));
}

AnyTensor Arguments::convert(As<AnyTensor> /*as*/, const Named& given) const {
  if (!nb::isinstance<Array>(given.value)) refuse(given, "an array");
  return nb::cast<const Array&>(given.value).tensor;
}

Dimensions Arguments::convert(As<Dimensions> /*as*/, const Named& given) const {
  return convert(As<std::vector<std::uint64_t>>{}, given);
}

Number Arguments::convert(As<Number> /*as*/, const Named& given) const {
  std::pair<Type, Given> typed;
  if (!nb::try_cast(given.value, typed)) refuse({given.value[1], given.name}, "at most 64 bits");
  try {
    return Access::wrap<Number>(detail::make(typed.first, operand_of(typed.second, {})));
  } catch (const Error& error) {
    throw Error(ErrorKind::invalid_argument, call_ + "'s `" + given.name + "`: " + error.what());
  }
}

}  // namespace cubist::python
