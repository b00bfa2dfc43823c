#pragma once

// The arguments of one call of the kernel library, by name. Errors name the call and the argument.

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "ctrl_c.hpp"
#include "python_function.hpp"

namespace cubist::python {

class Arguments {
 public:
  Arguments(std::string call, std::optional<Stream> stream, nb::dict values)
      : call_(std::move(call)), stream_(std::move(stream)), values_(std::move(values)) {}

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name.c_str()); }

  template <class T>
  [[nodiscard]] T get(const std::string& name) const {
    return convert(std::type_identity<T>{}, {values_[name.c_str()], name});
  }
  [[nodiscard]] AnyTensor tensor(const std::string& name) const { return get<AnyTensor>(name); }

  /// An option that was not given keeps the library's default.
  template <class T>
  void read(const std::string& name, T& option) const {
    if (has(name)) option = get<T>(name);
  }

  /// Calls `function(stream, arguments...)` without the GIL.
  template <class Work, class... Types>
  nb::object run(const Work& function, const Types&... arguments) const {
    const auto call = [&] {
      const StopOnCtrlC stoppable(stream_.value());
      return function(stream_.value(), arguments...);
    };
    if constexpr (std::is_void_v<decltype(call())>) {
      Callback::unlocked(call);
      return nb::none();
    } else {
      std::optional<decltype(call())> result;
      Callback::unlocked([&] { result = call(); });
      if constexpr (std::is_same_v<decltype(call()), AnyTensor>) {
        return nb::cast(Array{result.value()});
      } else {
        return nb::cast(std::move(result).value());
      }
    }
  }

 private:
  template <class T>
  using As = std::type_identity<T>;

  struct Named {
    nb::object value;
    const std::string& name;
  };

  [[nodiscard]] std::string complaint(const Named& given, const std::string& wanted) const;
  [[noreturn]] void refuse(const Named& given, const std::string& wanted) const;
  [[nodiscard]] nb::object member_of(nb::handle enumeration, const Named& given) const;

  [[nodiscard]] AnyTensor convert(As<AnyTensor> /*as*/, const Named& given) const;
  /// From one integer or several.
  [[nodiscard]] Dimensions convert(As<Dimensions> /*as*/, const Named& given) const;
  /// From a type and a Python number.
  [[nodiscard]] Number convert(As<Number> /*as*/, const Named& given) const;

  template <class T>
  [[nodiscard]] std::optional<T> convert(As<std::optional<T>> /*as*/, const Named& given) const {
    if (given.value.is_none()) return std::nullopt;
    return convert(As<T>{}, given);
  }

  /// One value stands for a list of it.
  template <class T>
  [[nodiscard]] std::vector<T> convert(As<std::vector<T>> /*as*/, const Named& given) const {
    if (PySequence_Check(given.value.ptr()) == 0) return {convert(As<T>{}, given)};
    std::vector<T> items;
    for (const nb::handle item : given.value)
      items.push_back(convert(As<T>{}, {nb::borrow(item), given.name}));
    return items;
  }

  template <class Signature>
  [[nodiscard]] Function<Signature> convert(As<Function<Signature>> /*as*/,
                                            const Named& given) const {
    return as_function<Function<Signature>>(nb::cast<const PythonFunction&>(given.value));
  }

  template <class T>
  [[nodiscard]] T convert(As<T> /*as*/, const Named& given) const {
    if constexpr (std::is_enum_v<T>) {
      return nb::cast<T>(member_of(nb::type<T>(), given));
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      T value{};
      if (!nb::try_cast(given.value, value)) refuse(given, description_of<T>());
      return value;
    } else {
      return nb::cast<T>(given.value);
    }
  }

  template <class T>
  static const char* description_of() {
    if constexpr (std::is_same_v<T, bool>) return "True or False";
    if constexpr (std::is_unsigned_v<T>) return "an integer that is not negative";
    if constexpr (std::is_integral_v<T>) return "an integer";
    return std::is_floating_point_v<T> ? "a number" : "a string";
  }

  std::string call_;
  std::optional<Stream> stream_;
  nb::dict values_;
};

}  // namespace cubist::python
