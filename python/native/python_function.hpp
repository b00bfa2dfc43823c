#pragma once

// A Python function as the functor of a `Function`, for the kernel library.

#include <type_traits>
#include <vector>

#include "errors.hpp"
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
    const nb::gil_scoped_acquire locked;
    failure() = nullptr;
    try {
      use(*function_);
    } catch (const nb::python_error& error) {
      failure() = std::current_exception();
      rethrow_natively(error);
    }
  }

  /// Runs `work` without the GIL.
  template <class Work>
  static void unlocked(const Work& work) {
    failure() = nullptr;
    try {
      const nb::gil_scoped_release released;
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

/// `record(parameters, arguments)` takes two lists, and gives a list of handles. Each argument is
/// a handle, or a list of them for `Coordinates`.
class PythonFunction {
 public:
  using Argument = std::variant<Handle, std::vector<Handle>>;

  PythonFunction(nb::object record, Parameters parameters)
      : record_(std::move(record)), parameters_(std::move(parameters)) {}

  /// Needs no GIL.
  [[nodiscard]] std::vector<Handle> call(const std::vector<Argument>& arguments) const {
    std::vector<Handle> results;
    record_.run([&](const nb::object& record) {
      results = nb::cast<std::vector<Handle>>(record(parameters_.objects(), arguments));
    });
    return results;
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

namespace adapting {

template <class T>
PythonFunction::Argument argument_of(const T& value) {
  if constexpr (std::is_same_v<T, Coordinates>) {
    return handles_of(value);
  } else {
    // Python's values never change, and the caller's variable may.
    return detail::make(value.type(), detail::operand(value, {}));
  }
}

template <class Result, class... Arguments>
struct Functor {
  PythonFunction function;

  Result operator()(Arguments... arguments) const {
    const Handle result = function.call({argument_of(arguments)...}).at(0);
    if constexpr (std::is_same_v<Result, Number>) {
      if (result.type().is_bool()) return cast<Number>(cast<U8>(Access::wrap<Bool>(result)));
    }
    return cast<Result>(Access::wrap<Number>(result));
  }
};

template <class Result, class... Arguments>
void fill(Function<Result(Arguments...)>& erased, const PythonFunction& function) {
  erased = Functor<Result, Arguments...>{function};
}

}  // namespace adapting

/// As one of the library's `Function` types, which is empty for `None`.
template <class Erased>
Erased as_function(const std::optional<PythonFunction>& function) {
  Erased erased;
  if (function) adapting::fill(erased, *function);
  return erased;
}

}  // namespace cubist::python
