#pragma once

// A Python function as the functor of a `Function`, for the kernel library.

#include <type_traits>
#include <vector>

#include "errors.hpp"
#include "gil.hpp"
#include "parameters.hpp"
#include "releases.hpp"

namespace cubist::python {

/// Calls Python while a kernel is recorded. The tracer may put its own error in the place of
/// Python's, which has the traceback, so `unlocked` raises that again.
class Callback {
 public:
  explicit Callback(nb::object function) : function_(share(std::move(function))) {}

  /// It takes the GIL. `use` gets the function.
  template <class Use>
  void run(const Use& use) const {
    locked([&] { use(*function_); });
  }

  /// The same for work that holds its own function.
  template <class Work>
  static void locked(const Work& work) {
    with_gil([&] {
      failure() = nullptr;
      try {
        work();
      } catch (const nb::python_error& error) {
        failure() = std::current_exception();
        rethrow_natively(error);
      }
    });
  }

  /// Runs `work` without the GIL.
  template <class Work>
  static void unlocked(const Work& work) {
    failure() = nullptr;
    try {
      const ReleasedGil released;
      work();
    } catch (...) {
      if (failure() != nullptr) std::rethrow_exception(std::exchange(failure(), nullptr));
      throw;
    }
    failure() = nullptr;
  }

 private:
  static std::exception_ptr& failure() {
    thread_local std::exception_ptr latest;
    return latest;
  }

  SharedObject function_;
};

/// `record(parameters, arguments)` takes two lists, and gives a handle. Each argument is a handle,
/// or a list of them for `Coordinates` and for the inputs of a map.
class PythonFunction {
 public:
  using Argument = std::variant<Handle, std::vector<Handle>>;

  PythonFunction(nb::object record, Parameters parameters)
      : record_(std::move(record)), parameters_(std::move(parameters)) {}

  /// Needs no GIL.
  [[nodiscard]] Handle call(const std::vector<Argument>& arguments) const {
    Handle result;
    record_.run([&](const nb::object& record) {
      result = nb::cast<Handle>(record(parameters_.objects(), arguments));
    });
    return result;
  }

 private:
  friend Access;
  using lists_members = void;

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    using Erased = std::conditional_t<std::is_const_v<Self>, const detail::ErasedParameter,
                                      detail::ErasedParameter>;
    visit(static_cast<Erased&>(self.parameters_));
  }

  Callback record_;
  Parameters parameters_;
};

/// Python's values never change, and a C++ variable may.
template <DeviceValue V>
Handle snapshot_of(const V& value) {
  return detail::make(value.type(), detail::operand(value, {}));
}

template <DeviceValue V>
std::vector<Handle> snapshots_of(const std::vector<V>& values) {
  std::vector<Handle> handles;
  handles.reserve(values.size());
  for (const V& value : values) handles.push_back(snapshot_of(value));
  return handles;
}

namespace adapting {

template <DeviceValue V>
Handle argument_of(const V& value) {
  return snapshot_of(value);
}

template <DeviceValue V>
std::vector<Handle> argument_of(const std::vector<V>& values) {
  return snapshots_of(values);
}

template <class Result, class... Arguments>
struct Functor {
  PythonFunction function;

  Result operator()(Arguments... arguments) const {
    Handle result = function.call({argument_of(arguments)...});
    if constexpr (!detail::Traits<Result>::fixed) {
      if (result.type().is_bool())
        result = detail::convert(Op::cast, result.type().with_element(Element::u8), {result, {}});
      return Access::wrap<Result>(result);
    } else {
      return Access::wrap<Result>(detail::convert(Op::cast, type_of<Result>, {result, {}}));
    }
  }
};

template <class Result, class... Arguments>
void fill(Function<Result(Arguments...)>& erased, const PythonFunction& function) {
  erased = Functor<Result, Arguments...>{function};
}

}  // namespace adapting

/// As one of the library's `Function` types.
template <class Erased>
Erased as_function(const PythonFunction& function) {
  Erased erased;
  adapting::fill(erased, function);
  return erased;
}

}  // namespace cubist::python
