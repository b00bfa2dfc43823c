// Convolution, pooling and interpolation.

#include "cubist/kernels/convolution.hpp"
#include "cubist/kernels/resample.hpp"
#include "library/families.hpp"

namespace cubist::python {
namespace {

kernels::ConvolutionOptions convolution_options(const Arguments& given) {
  kernels::ConvolutionOptions options;
  given.read("stride", options.stride);
  given.read("padding", options.padding);
  given.read("dilation", options.dilation);
  given.read("padding_after", options.padding_after);
  given.read("groups", options.groups);
  given.read("tf32", options.tf32);
  given.read("bias", options.bias);
  given.read("epilogue", options.epilogue);
  given.read("algorithm", options.algorithm);
  return options;
}

kernels::PoolOptions pool_options(const Arguments& given) {
  kernels::PoolOptions options;
  given.read("window", options.window);
  given.read("stride", options.stride);
  given.read("padding", options.padding);
  given.read("dilation", options.dilation);
  given.read("counts_padding", options.counts_padding);
  return options;
}

kernels::InterpolateOptions interpolate_options(const Arguments& given) {
  kernels::InterpolateOptions options;
  given.read("method", options.method);
  given.read("align_corners", options.align_corners);
  return options;
}

void add_convolution(Library& library) {
  library["channels_first"] = [](const Arguments& given) {
    const auto array = given.get<Array>("channels_last");
    return nb::cast(Array{kernels::channels_first(array.tensor), array.is_read_only});
  };
  library["convolution_shape"] = [](const Arguments& given) {
    const Dimensions shape =
        kernels::convolution_shape(given.get<Dimensions>("input"), given.get<Dimensions>("weights"),
                                   convolution_options(given));
    return nb::cast(std::vector(shape.begin(), shape.end()));
  };
  library["convolve"] = [](const Arguments& given) {
    return given.run(kernels::convolve, given.tensor("input"), given.tensor("weights"),
                     given.tensor("out"), convolution_options(given));
  };
  library["convolve_input_gradient"] = [](const Arguments& given) {
    return given.run(kernels::convolve_input_gradient, given.tensor("output_gradient"),
                     given.tensor("weights"), given.tensor("input_gradient"),
                     convolution_options(given));
  };
  library["convolve_weight_gradient"] = [](const Arguments& given) {
    return given.run(kernels::convolve_weight_gradient, given.tensor("input"),
                     given.tensor("output_gradient"), given.tensor("weight_gradient"),
                     convolution_options(given));
  };
  library["convolution_algorithms"] = [](const Arguments& given) {
    return given.run(kernels::convolution_algorithms, given.get<Type>("dtype"),
                     convolution_options(given));
  };
}

}  // namespace

void add_images(nb::module_& module, Library& library) {
  add_convolution(library);
  nb::enum_<kernels::Pooling>(module, "Pooling")
      .value("max", kernels::Pooling::max)
      .value("mean", kernels::Pooling::mean);
  nb::enum_<kernels::Interpolation>(module, "Interpolation")
      .value("nearest", kernels::Interpolation::nearest)
      .value("nearest_exact", kernels::Interpolation::nearest_exact)
      .value("linear", kernels::Interpolation::linear)
      .value("cubic", kernels::Interpolation::cubic);
  library["pool"] = [](const Arguments& given) {
    return given.run(kernels::pool, given.tensor("input"), given.tensor("out"),
                     given.get<kernels::Pooling>("pooling"), pool_options(given));
  };
  library["pool_backward"] = [](const Arguments& given) {
    return given.run(kernels::pool_backward, given.tensor("input"), given.tensor("output_gradient"),
                     given.tensor("input_gradient"), given.get<kernels::Pooling>("pooling"),
                     pool_options(given));
  };
  library["interpolate"] = [](const Arguments& given) {
    return given.run(kernels::interpolate, given.tensor("input"), given.tensor("out"),
                     interpolate_options(given));
  };
  library["interpolate_backward"] = [](const Arguments& given) {
    return given.run(kernels::interpolate_backward, given.tensor("output_gradient"),
                     given.tensor("input_gradient"), interpolate_options(given));
  };
}

}  // namespace cubist::python
