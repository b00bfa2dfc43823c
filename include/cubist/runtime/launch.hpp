#pragma once

/// @file
/// Launching kernels.

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "cubist/detail/arguments.hpp"
#include "cubist/runtime/grid.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist {

/// An indirect dispatch: a grid whose size is in the device's memory, where an earlier launch may
/// have computed it. It costs one more small launch, and cannot have clusters.
struct IndirectGrid {
  Buffer<std::uint32_t> cubes{};  ///< One to three elements: the cubes along x, y and z.
  Extent units{};                 ///< The shape of a cube.
};

namespace detail {

template <auto Kernel>
constexpr std::string_view kernel_signature() {
  return __PRETTY_FUNCTION__;
}

template <auto Kernel, bool Checked, class... Parameters>
class CUBIST_LOCAL Compiler;

/// The type of `launch<kernel>`. It is an object rather than a function template, so that its
/// parameters are the kernel's own types and braced arguments work.
template <auto Kernel, bool Checked, class... Parameters>
class CUBIST_LOCAL Launcher {
 public:
  constexpr Launcher() = default;

  /// Queues the kernel, and does not wait. A mistake in it throws `ErrorKind::invalid_kernel`,
  /// `unsupported` or `limit_exceeded`, with its line.
  void operator()(const Stream& stream, const Grid& grid, const Parameters&... arguments) const {
    Launch launch(stream, grid);
    submit(launch, arguments...);
  }
  /// The same with the number of cubes read from a buffer. It is a template, so that a grid in
  /// braces is always a `Grid`.
  void operator()(const Stream& stream, const std::same_as<IndirectGrid> auto& grid,
                  const Parameters&... arguments) const {
    Launch launch(stream, grid);
    submit(launch, arguments...);
  }

  /// The same launch under another name in dumps and messages.
  [[nodiscard]] constexpr Launcher named(std::string_view name) const {
    Launcher launcher = *this;
    launcher.name_ = name;
    return launcher;
  }
  /// The same launch, which a profile compares with the roofline.
  [[nodiscard]] constexpr Launcher doing(Work work) const {
    Launcher launcher = *this;
    launcher.work_ = work;
    return launcher;
  }

 private:
  template <auto, bool, class...>
  friend class Compiler;

  void submit(Launch& launch, const Parameters&... arguments) const {
    [[maybe_unused]] CollectArguments collect{launch};
    (walk(arguments, collect), ...);
    const auto run = [&] { run_once(arguments...); };
    launch.submit({&identity, kernel_signature<Kernel>(), name_, Checked, invoke<decltype(run)>,
                   &run, work_});
  }

  /// Each run has its own copies, made on the host, which then become the kernel's parameters.
  CUBIST_RECORDING static void run_once(Parameters... parameters) {
    begin_run();
    [[maybe_unused]] BindParameters bind;
    (walk(parameters, bind), ...);
    Kernel(parameters...);
  }
  template <class Function>
  CUBIST_RECORDING static void invoke(const void* function) {
    (*static_cast<const Function*>(function))();
  }

  static inline Identity identity;
  std::string_view name_;
  Work work_;
};

template <auto Kernel, bool Checked, class Result, class... Parameters>
constexpr auto launcher(Result (* /*kernel*/)(Parameters...)) {
  static_assert(std::is_void_v<Result>, "a kernel returns nothing: write results to a Slice");
  return Launcher<Kernel, Checked, std::remove_cvref_t<Parameters>...>{};
}

}  // namespace detail

/// `launch<kernel>(stream, grid, arguments...)` is CUDA's `kernel<<<...>>>(arguments...)`. The
/// kernel is a function, a template instance or a lambda without captures, and a `Device` serves as
/// a stream. It is JIT-compiled first if need be; if that throws, nothing has run.
template <auto Kernel>
CUBIST_LOCAL inline constexpr auto launch = detail::launcher<Kernel, true>(+Kernel);

/// `launch` without bounds checks: an index out of range is undefined behaviour.
template <auto Kernel>
CUBIST_LOCAL inline constexpr auto launch_unchecked = detail::launcher<Kernel, false>(+Kernel);

}  // namespace cubist
