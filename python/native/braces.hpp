#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "precompiled.hpp"

namespace cubist::python {

/// Calls `use` with the items as an `initializer_list`, whose length C++ fixes at compile time.
template <std::size_t Most, class T, class Use, class... Taken>
auto with_braces(std::span<const T> items, const Use& use, const Taken&... taken) {
  if (items.empty()) return use(std::initializer_list<T>{taken...});
  if constexpr (sizeof...(Taken) < Most) {
    return with_braces<Most>(items.subspan(1), use, taken..., items.front());
  } else {
    throw nb::value_error(("at most " + std::to_string(Most) + " are possible here").c_str());
  }
}

}  // namespace cubist::python
