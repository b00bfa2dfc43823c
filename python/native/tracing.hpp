#pragma once

// What the bindings of the kernel language share.

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "precompiled.hpp"

namespace cubist::python {

using detail::Access;
using detail::Handle;
using detail::Op;
using detail::Operand;

/// Holds a scalar or a vector of any element, for the language's templates.
using AnyValue = Vec<Number>;
/// A device value or a Python number.
using Given = std::variant<Handle, bool, std::int64_t, std::uint64_t, double>;

/// The innermost Python line that is not this package's.
Location here();

Operand operand_of(const Given& value, Location where);
detail::Subscript subscript_of(const Given& value, Location where);
detail::At position_of(std::span<const Given> position, Location where);
Index index_of(const Given& value, Location where);
Coordinates coordinates_of(std::span<const Given> values, Location where);

template <class V>
Handle handle_of(const V& value) {
  return Access::handle(value);
}
std::vector<Handle> handles_of(const Coordinates& values);

/// The tracer keeps an error until the run ends. Python gets it at once, with a traceback.
void throw_pending_error();

template <class Result, class... Parameters>
auto traced_pointer(Result (*function)(Parameters...)) {
  return [function](Parameters... arguments) {
    if constexpr (std::is_void_v<Result>) {
      function(std::forward<Parameters>(arguments)...);
      throw_pending_error();
    } else {
      Result result = function(std::forward<Parameters>(arguments)...);
      throw_pending_error();
      return result;
    }
  };
}

/// A lambda that records, ready to be bound.
template <class Lambda>
auto traced(Lambda lambda) {
  return traced_pointer(+lambda);
}

}  // namespace cubist::python
