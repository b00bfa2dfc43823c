// Holds what the device declares of HIP to HIP's own headers.

#include <cstddef>
#include <type_traits>

#include "devices/hip/driver.hpp"
#include "hip/stand_in/model.hpp"

namespace cubist::hip {
namespace {

using namespace cuda_like;

template <class T>
constexpr std::size_t size_behind() {
  if constexpr (std::is_pointer_v<T> && requires { sizeof(std::remove_pointer_t<T>); })
    return sizeof(std::remove_pointer_t<T>);
  return 0;
}

/// Whether one is passed as the other is, and points to as many bytes if both say how many.
template <class Ours, class Theirs>
constexpr bool is_alike = sizeof(Ours) == sizeof(Theirs) && std::is_scalar_v<Theirs> &&
                          !std::is_floating_point_v<Theirs> &&
                          (size_behind<Ours>() == size_behind<Theirs>() ||
                           size_behind<Ours>() == 0 || size_behind<Theirs>() == 0);

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool is_called_alike(OurResult (* /*ours*/)(Ours...),
                               TheirResult (* /*theirs*/)(Theirs...)) {
  return is_alike<OurResult, TheirResult> && (is_alike<Ours, Theirs> && ...);
}

#define CUBIST_COMPARE(name, Result, parameters) \
  static_assert(is_called_alike(static_cast<Result(*) parameters>(nullptr), &::name));
#define CUBIST_COMPARE_SHARED(member, cuda, hip, parameters) CUBIST_COMPARE(hip, Status, parameters)
CUBIST_HIP_FUNCTIONS(CUBIST_COMPARE)
CUBIST_CUDA_LIKE_FUNCTIONS(CUBIST_COMPARE_SHARED)

static_assert(alignof(Properties) == alignof(OldProperties));
static_assert(offsetof(Properties, architecture) == offsetof(OldProperties, gcnArchName));

static_assert(static_cast<int>(Status::out_of_memory) == hipErrorOutOfMemory);
static_assert(static_cast<int>(Status::not_ready) == hipErrorNotReady);
static_assert(stream_capture_relaxed == hipStreamCaptureModeRelaxed);
static_assert(stream_capture_active == hipStreamCaptureStatusActive);
static_assert(host_memory_portable == hipHostMallocPortable);
static_assert(attribute::max_grid_x + 2 == hipDeviceAttributeMaxGridDimZ);

}  // namespace
}  // namespace cubist::hip
