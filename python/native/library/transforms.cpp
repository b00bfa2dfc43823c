// Fast Fourier transforms.

#include "cubist/kernels/fft.hpp"
#include "library/families.hpp"

namespace cubist::python {
namespace {

kernels::FftOptions fft_options(const Arguments& given) {
  kernels::FftOptions options;
  given.read("dimensions", options.dimensions);
  given.read("scaling", options.scaling);
  return options;
}

}  // namespace

void add_transforms(nb::module_& module, Library& library) {
  nb::enum_<kernels::FftScaling>(module, "FftScaling")
      .value("backward", kernels::FftScaling::backward)
      .value("ortho", kernels::FftScaling::ortho)
      .value("forward", kernels::FftScaling::forward)
      .value("none", kernels::FftScaling::none);
  library["fft"] = [](const Arguments& given) {
    return given.run(kernels::fft, given.tensor("input"), given.tensor("out"), fft_options(given));
  };
  library["ifft"] = [](const Arguments& given) {
    return given.run(kernels::ifft, given.tensor("input"), given.tensor("out"), fft_options(given));
  };
  library["rfft"] = [](const Arguments& given) {
    return given.run(kernels::rfft, given.tensor("input"), given.tensor("out"), fft_options(given));
  };
  library["irfft"] = [](const Arguments& given) {
    return given.run(kernels::irfft, given.tensor("input"), given.tensor("out"),
                     fft_options(given));
  };
}

}  // namespace cubist::python
