#include "devices/cuda_like/gpu.hpp"

#include <array>

namespace cubist::cuda_like {

Gpu::Gpu(const Driver& driver, int number) : api(driver), ordinal(number) {
  api.check(api.get_device(&handle, ordinal), "find the GPU");
}

std::vector<Gpu> Gpu::all(const Driver& driver) {
  int count = 0;
  driver.check(driver.count_devices(&count), "count the GPUs");
  std::vector<Gpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) gpus.emplace_back(driver, ordinal);
  return gpus;
}

std::string Gpu::name() const {
  std::array<char, 256> name{};
  api.check(api.get_name(name.data(), name.size(), handle), "name the GPU");
  return name.data();
}

int Gpu::query(int attribute) const {
  int value = 0;
  api.check(api.get_attribute(&value, attribute, handle), "describe the GPU");
  return value;
}

}  // namespace cubist::cuda_like
