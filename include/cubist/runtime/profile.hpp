#pragma once

/// @file
/// A device with a `profile_file` (`CUBIST_PROFILE`) times all its work. When the process ends, it
/// writes a trace to that file and prints a table. `Stream::time` needs no profile.

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/runtime/grid.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist {
namespace runtime {
class Span;
}

/// A device's measured peaks of memory bandwidth and arithmetic.
struct CUBIST_API Roofline {
  /// The peak FLOP/s of one type.
  struct Peak {
    Element element = Element::f32;    ///< The operands' type.
    double operations_per_second = 0;  ///< A multiplication and an addition count as two.
  };

  double bytes_per_second = 0;  ///< Memory bandwidth: read and written, past the caches.
  /// `F32` first; then each other type for which the device has arithmetic or matrix instructions.
  std::vector<Peak> peaks;

  /// The peak of a type; that of `F32` if it has none of its own.
  [[nodiscard]] double operations_per_second(Element element) const;
  /// The time that the work's bytes or its operations need, whichever is longer.
  [[nodiscard]] double least_seconds(const Work& work) const;
};

/// Measures the peaks with a few kernels, for under a second and in up to 1 GiB of memory.
CUBIST_API Roofline measure_roofline(const Device& device);

/// Like an NVTX range: puts the work that a stream is given while this lives into the profile,
/// under one name, less the time spent compiling and tuning. It does not wait, and does nothing on
/// a device without a profile.
class CUBIST_API ProfileScope {
 public:
  /// With `work`, its row is also compared with the roofline.
  ProfileScope(const Stream& stream, std::string_view name, const Work& work = {});
  ~ProfileScope();

 private:
  std::unique_ptr<runtime::Span> span_;
};

/// What a row of a profile has timed.
enum class Activity {
  kernel,     ///< A launch.
  scope,      ///< A `ProfileScope`.
  transfer,   ///< A read, a write, a copy or a clearing.
  graph,      ///< A replay.
  tuning,     ///< A `Tuner`'s trials.
  compiling,  ///< Or loading from the disk cache. This is the host's time.
  library,    ///< A call of the kernel library, named with its tensors' types and shapes.
};

/// The totals of one name.
struct ProfileRow {
  std::string name;                      ///< Of the kernel, the scope or the transfer.
  Activity activity = Activity::kernel;  ///< What kind of work it is.
  std::size_t calls = 0;                 ///< How often it ran.
  double seconds = 0;                    ///< Of all calls together.
  /// @{
  /// Of one call.
  double shortest_seconds = 0;
  double longest_seconds = 0;
  /// @}
  /// @{
  /// Over the calls that were given their `Work`.
  double bytes_per_second = 0;
  double operations_per_second = 0;
  /// @}
  /// For the same calls; 1 is as fast as the device can be.
  std::optional<double> roofline_share{};
};

/// Waits for the device's work so far, and gives its table, longest first. Throws for a device
/// without a profile.
CUBIST_API std::vector<ProfileRow> profile_of(const Device& device);
/// Waits, and writes the trace so far, for a process that will not end normally. Throws for a
/// device without a profile.
CUBIST_API void write_profile(const Device& device);

}  // namespace cubist
