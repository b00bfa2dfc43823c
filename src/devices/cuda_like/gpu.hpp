#pragma once

#include <string>
#include <vector>

#include "devices/cuda_like/driver.hpp"

namespace cubist::cuda_like {

/// What the driver tells of a GPU that need not be open.
struct Gpu {
  Gpu(const Driver& driver, int number);
  static std::vector<Gpu> all(const Driver& driver);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] int query(int attribute) const;

  const Driver& api;
  int ordinal;
  DeviceHandle handle = 0;
};

}  // namespace cubist::cuda_like
