#pragma once

// How a launch takes its arguments apart, and how a recording puts parameters in their place.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "cubist/detail/aggregate.hpp"
#include "cubist/lang/comptime.hpp"
#include "cubist/lang/slice.hpp"
#include "cubist/runtime/grid.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist {
struct CompiledKernel;
struct CompileOptions;
struct IndirectGrid;
namespace runtime {
struct LaunchArguments;
}
}  // namespace cubist

namespace cubist::detail {

/// Tells a kernel or a functor from all others, by a number that it gets at its first launch. An
/// address would not do: a plug-in that is rebuilt and loaded again may come to the same one.
struct Identity {
  std::uint64_t serial = 0;
};

/// A kernel function with the arguments of one launch.
struct KernelCall {
  Identity* identity;
  std::string_view signature;  ///< The compiler's spelling of a function that names the kernel.
  std::string_view name;       ///< Empty, unless the launch gives one.
  bool checked;
  void (*run)(const void* arguments);  ///< Runs the function once, for the tracer.
  const void* arguments;
  Work work{};
};

/// Gathers one launch's arguments in storage that the thread reuses, so that it allocates nothing.
class CUBIST_API Launch {
 public:
  Launch(const Stream& stream, const Grid& grid);
  Launch(const Stream& stream, const IndirectGrid& grid);
  /// For `compile`: `submit` queues nothing, and puts the code in `result`.
  Launch(const Target& target, const CompileOptions& options, CompiledKernel& result);

  void add_scalar(const Handle& value);
  void add_buffer(const AnyBuffer& buffer, const Handle& slice, bool writable);
  /// Makes `Index` as wide as a buffer of this length would.
  void add_length(std::uint64_t length);
  /// Adds to what selects the compiled kernel.
  void add_to_key(const void* bytes, std::size_t count);
  /// These add code that the kernel calls through a pointer, and which selects it too.
  void add_functor(Identity& identity, const void* code);
  void add_function(const void* code);
  /// Compiles the kernel if this key is new, and queues it.
  void submit(const KernelCall& call);

 private:
  runtime::StreamState* stream_;  ///< Null for `compile`.
  runtime::LaunchArguments& arguments_;
};

/// Starts one run of the kernel function. Values made before it are host values.
CUBIST_API void begin_run();
/// The kernel's next scalar or buffer parameter.
CUBIST_API Handle next_parameter(Op op, Type type);

/// A member of a parameter that indexes further than its buffer, as a broadcast tensor does.
enum class IndexedLength : std::uint64_t {};

/// A member of a parameter that is the address of a plain function.
enum class CodeAddress : std::uintptr_t {};

struct CollectArguments;
struct BindParameters;

/// A parameter whose type is hidden from the launch, as in a `Function`.
struct ErasedParameter {
  virtual ~ErasedParameter() = default;
  virtual void collect(CollectArguments& visitor) const = 0;
  virtual void bind(BindParameters& visitor) = 0;
};

struct AddToKey {
  Launch& launch;

  void shape(std::size_t shape) { leaf(shape); }
  template <class T>
  void leaf(const T& value) {
    if constexpr (is_a<T, Comptime>) {
      walk(*value, *this);
    } else {
      static_assert(HostElement<T> || std::is_enum_v<T>,
                    "Comptime<T> needs a value that owns its contents: numbers, enums, and "
                    "containers or structs of them");
      launch.add_to_key(&value, sizeof value);
    }
  }
};

struct CollectArguments {
  Launch& launch;

  void shape(std::size_t shape) { AddToKey{launch}.shape(shape); }
  template <class Host>
  void leaf(const Scalar<Host>& value) {
    launch.add_scalar(Access::handle(value));
  }
  template <class T>
  void leaf(const Slice<T>& slice) {
    launch.add_buffer(Access::buffer(slice), Access::handle(slice), !std::is_const_v<T>);
  }
  template <class T>
  void leaf(const Comptime<T>& value) {
    AddToKey{launch}.leaf(value);
  }
  void leaf(const ErasedParameter& parameter) { parameter.collect(*this); }
  void leaf(CodeAddress code) { launch.add_function(reinterpret_cast<const void*>(code)); }
  void leaf(IndexedLength length) { launch.add_length(static_cast<std::uint64_t>(length)); }
  template <class T>
  void leaf(const T& /*value*/) {
    static_assert(never<T>,
                  "a kernel parameter is a device scalar, a Slice, a Tensor, a Comptime<T>, or a "
                  "struct or container of them: for an int, write I32 or Comptime<int>");
  }
};

struct BindParameters {
  void shape(std::size_t /*shape*/) {}
  void leaf(ErasedParameter& parameter) { parameter.bind(*this); }
  template <class T>
  void leaf(T& parameter) {
    if constexpr (DeviceValue<T> || is_a<T, Slice>) {
      Handle& handle = Access::handle(parameter);
      handle = next_parameter(DeviceValue<T> ? Op::argument : Op::buffer, handle.type());
    } else {
      static_assert(!std::is_const_v<T> || is_a<std::remove_const_t<T>, Comptime>,
                    "the members of a parameter cannot be const; use Slice<const T> for memory");
    }
  }
};

}  // namespace cubist::detail
