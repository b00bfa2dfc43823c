#pragma once

/// @file
/// Type-erased functors as kernel parameters.

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "cubist/detail/arguments.hpp"
#include "cubist/lang/cast.hpp"

namespace cubist {
namespace detail {

/// Throws even inside a kernel, as there is no result to go on with.
[[noreturn]] CUBIST_API void reject_empty_function(Location where);

/// A device value that becomes whichever device type a functor asks for.
template <DeviceValue From>
struct CastOnUse {
  const From& value;

  template <DeviceValue To>
  operator To() const {
    if constexpr (Traits<From>::element == Element::boolean && is_any_number<To>) {
      return cast<To>(cast<U8>(value));
    } else {
      return cast<To>(value);
    }
  }
};

template <class T>
decltype(auto) cast_on_use(T&& value) {
  if constexpr (DeviceValue<std::remove_cvref_t<T>>) {
    return CastOnUse<std::remove_cvref_t<T>>{value};
  } else {
    return std::forward<T>(value);
  }
}

/// Calls the functor, casting the device values that do not have the types that it or we want.
template <class Result, class Functor, class... Arguments>
Result call_with_casts(const Functor& functor, Arguments&&... arguments) {
  const auto run = [&] {
    if constexpr (std::is_invocable_v<const Functor&, Arguments...>) {
      return functor(std::forward<Arguments>(arguments)...);
    } else {
      return functor(cast_on_use(std::forward<Arguments>(arguments))...);
    }
  };
  if constexpr (DeviceValue<Result> && !std::is_same_v<decltype(run()), Result>) {
    return cast_on_use(run()).operator Result();
  } else {
    return static_cast<Result>(run());
  }
}

/// A plain function as a functor that may be a parameter.
template <class Pointer>
struct FunctionAddress {
  CodeAddress address;

  template <class... Arguments>
    requires std::is_invocable_v<Pointer, Arguments...>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return reinterpret_cast<Pointer>(address)(std::forward<Arguments>(arguments)...);
  }
};

template <class Functor>
auto as_parameter(Functor functor) {
  if constexpr (std::is_pointer_v<Functor>) {
    return FunctionAddress<Functor>{CodeAddress{reinterpret_cast<std::uintptr_t>(functor)}};
  } else {
    return functor;
  }
}

}  // namespace detail

template <class Signature>
class Function;

/// Like `std::function`, but inlined: a parameter that holds a plain function or any functor that
/// may itself be a parameter, so that a kernel that takes the user's operator need not be a
/// template. The functor's slices and scalars are passed on, and its type selects the compiled
/// kernel.
///
/// Device values are cast where the functor's types differ from the signature's: a
/// `Function<Number(Number)>` takes `[](F32 x) { return x * x; }`. A `Bool` result becomes a `U8`.
template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
 public:
  /// Holds nothing.
  Function() = default;

  /// From a function, a lambda without captures, or a struct of parameters with an `operator()`.
  template <class Functor>
    requires(!std::same_as<Functor, Function> && !std::same_as<Functor, detail::AnyMember> &&
             (std::is_class_v<Functor> || std::is_function_v<std::remove_pointer_t<Functor>>))
  Function(Functor functor) : body_(hold(detail::as_parameter(std::move(functor)))) {}

  Function(const Function& other) : body_(other.body_ ? other.body_->clone() : nullptr) {}
  Function(Function&&) noexcept = default;
  Function& operator=(Function other) noexcept {
    body_ = std::move(other.body_);
    return *this;
  }
  ~Function() = default;

  /// Whether it holds something. This is a host value, and selects the compiled kernel.
  explicit operator bool() const { return body_ != nullptr; }

  /// Records the functor. One that returns under `if_` must use `call` itself. Throws if it holds
  /// nothing.
  Result operator()(Parameters... arguments, Location where = Location::current()) const {
    if (!body_) detail::reject_empty_function(where);
    return body_->run(std::forward<Parameters>(arguments)...);
  }

 private:
  friend detail::Access;
  using lists_members = void;

  struct Body : detail::ErasedParameter {
    [[nodiscard]] virtual std::unique_ptr<Body> clone() const = 0;
    virtual Result run(Parameters&&... arguments) const = 0;
  };

  template <class Functor>
  class CUBIST_LOCAL Holder final : public Body {
   public:
    explicit Holder(Functor functor) : functor_(std::move(functor)) {}

    [[nodiscard]] std::unique_ptr<Body> clone() const override { return hold(functor_); }
    Result run(Parameters&&... arguments) const override {
      return invoke(functor_, std::forward<Parameters>(arguments)...);
    }
    void collect(detail::CollectArguments& visitor) const override {
      visitor.launch.add_functor(identity, reinterpret_cast<const void*>(&invoke));
      detail::walk(functor_, visitor);
    }
    void bind(detail::BindParameters& visitor) override { detail::walk(functor_, visitor); }

   private:
    CUBIST_RECORDING static Result invoke(const Functor& functor, Parameters&&... arguments) {
      return detail::call_with_casts<Result>(functor, std::forward<Parameters>(arguments)...);
    }

    static inline detail::Identity identity;
    Functor functor_;
  };

  template <class Functor>
  static std::unique_ptr<Body> hold(Functor functor) {
    return std::make_unique<Holder<Functor>>(std::move(functor));
  }

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    Comptime<bool> present = self.body_ != nullptr;
    visit(present);
    if (present) visit(static_cast<detail::ErasedParameter&>(*self.body_));
  }

  std::unique_ptr<Body> body_;
};

}  // namespace cubist
