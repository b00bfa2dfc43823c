#include <array>

#include "backends/check/backend.hpp"
#include "hal/device.hpp"

namespace cubist::hal {

std::span<const Backend> backends() {
  static const std::array all{check::backend};
  return all;
}

}  // namespace cubist::hal
