#include "tracing.hpp"

#include <map>
#include <string>

namespace cubist::python {
namespace {

/// Null for a file of this package. Records outlive Python's strings, so the name is a copy.
const char* users_file(const nb::object& name) {
  static auto& files = *new std::map<std::string, bool, std::less<>>;
  static const auto& package =
      *new std::string(nb::str(nb::module_::import_("cubist").attr("__path__")[0]).c_str());
  const auto encoded = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(name.ptr()));
  if (!encoded.is_valid()) throw nb::python_error();
  const std::string_view path = encoded.c_str();
  auto file = files.find(path);
  if (file == files.end()) file = files.emplace(path, path.starts_with(package + "/")).first;
  return file->second ? nullptr : file->first.c_str();
}

}  // namespace

Location here() {
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back")) {
    auto* native = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(native)));
    if (const char* file = users_file(code.attr("co_filename")))
      return {file, static_cast<unsigned>(PyFrame_GetLineNumber(native))};
  }
  return {};
}

Operand operand_of(const Given& value, Location where) {
  return std::visit(
      [&]<class T>(const T& given) -> Operand {
        if constexpr (std::is_same_v<T, Handle>) {
          return {given, where, given.width == 1};
        } else {
          return {detail::number(given), where};
        }
      },
      value);
}

detail::Subscript subscript_of(const Given& value, Location where) {
  if (const auto* handle = std::get_if<Handle>(&value)) {
    detail::require(handle->type(), detail::Family::integer, where);
    if (handle->width != 1) detail::reject(where, "a vector cannot be an index");
    throw_pending_error();
    return {Access::wrap<Int>(*handle), where};
  }
  if (const auto* number = std::get_if<std::uint64_t>(&value)) return {*number, where};
  if (const auto* number = std::get_if<std::int64_t>(&value)) return {*number, where};
  throw nb::type_error("an index must be an integer");
}

detail::At position_of(std::span<const Given> position, Location where) {
  detail::At at(Coordinates{}, where);
  for (const Given& value : position) at.coordinates.push_back(subscript_of(value, where));
  return at;
}

Index index_of(const Given& value, Location where) {
  const Operand given = subscript_of(value, where);
  return Access::wrap<Index>(given.handle.origin == detail::Origin::recorded
                                 ? detail::convert(Op::cast, {Element::index}, given)
                                 : detail::make({Element::index}, operand_of(value, where)));
}

Coordinates coordinates_of(std::span<const Given> values, Location where) {
  Coordinates coordinates;
  coordinates.reserve(values.size());
  for (const Given& value : values) coordinates.push_back(index_of(value, where));
  return coordinates;
}

std::vector<Handle> handles_of(const Coordinates& values) {
  std::vector<Handle> handles;
  for (const Index& value : values) handles.push_back(handle_of(value));
  return handles;
}

void throw_pending_error() {
  if (const Error* error = detail::pending_error()) throw Error(*error);
}

}  // namespace cubist::python
