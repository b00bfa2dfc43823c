// Reductions, scans, softmax and the norms.

#include "cubist/kernels/irregular.hpp"
#include "cubist/kernels/normalize.hpp"
#include "cubist/kernels/reduce.hpp"
#include "library/families.hpp"

namespace cubist::python {
namespace {

constexpr auto any_reduce = [](const auto&... all) { return kernels::reduce(all...); };
constexpr auto any_scan = [](const auto&... all) { return kernels::scan(all...); };
constexpr auto any_segmented_reduce = [](const auto&... all) {
  return kernels::segmented_reduce(all...);
};

kernels::ReduceOptions reduce_options(const Arguments& given) {
  kernels::ReduceOptions options;
  given.read("axes", options.axes);
  return options;
}

kernels::ScanOptions scan_options(const Arguments& given) {
  kernels::ScanOptions options;
  given.read("axis", options.axis);
  given.read("exclusive", options.exclusive);
  given.read("reverse", options.reverse);
  return options;
}

kernels::SoftmaxOptions softmax_options(const Arguments& given) {
  kernels::SoftmaxOptions options;
  given.read("axis", options.axis);
  given.read("logarithm", options.logarithm);
  return options;
}

kernels::NormOptions norm_options(const Arguments& given) {
  kernels::NormOptions options;
  given.read("axis", options.axis);
  given.read("epsilon", options.epsilon);
  given.read("weight", options.weight);
  given.read("bias", options.bias);
  return options;
}

kernels::NormGradients norm_gradients(const Arguments& given) {
  kernels::NormGradients gradients{given.tensor("output_gradient"), given.tensor("input_gradient")};
  given.read("weight_gradient", gradients.weight);
  given.read("bias_gradient", gradients.bias);
  return gradients;
}

kernels::CrossEntropyOptions cross_entropy_options(const Arguments& given) {
  kernels::CrossEntropyOptions options;
  given.read("ignored", options.ignored);
  given.read("label_smoothing", options.label_smoothing);
  given.read("gradient", options.gradient);
  given.read("gradient_scale", options.gradient_scale);
  return options;
}

/// Gives `use` a `Reduction` or an `Operator`.
template <class Use>
nb::object with_reduction(const Arguments& given, const Use& use) {
  if (given.has("reduction")) return use(given.get<kernels::Reduction>("reduction"));
  return use(kernels::Operator{given.get<Function<Number(Number, Number)>>("combine"),
                               given.get<Number>("identity")});
}

void add_reductions(Library& library) {
  library["reduce"] = [](const Arguments& given) {
    return with_reduction(given, [&](const auto& reduction) {
      return given.run(any_reduce, given.tensor("input"), given.tensor("out"), reduction,
                       reduce_options(given));
    });
  };
  library["scan"] = [](const Arguments& given) {
    return with_reduction(given, [&](const auto& reduction) {
      return given.run(any_scan, given.tensor("input"), given.tensor("out"), reduction,
                       scan_options(given));
    });
  };
  library["segmented_reduce"] = [](const Arguments& given) {
    return with_reduction(given, [&](const auto& reduction) {
      return given.run(any_segmented_reduce, given.tensor("values"), given.tensor("offsets"),
                       given.tensor("out"), reduction);
    });
  };
}

}  // namespace

void add_rows(nb::module_& module, Library& library) {
  nb::enum_<kernels::Reduction>(module, "Reduction")
      .value("sum", kernels::Reduction::sum)
      .value("product", kernels::Reduction::product)
      .value("min", kernels::Reduction::min)
      .value("max", kernels::Reduction::max)
      .value("mean", kernels::Reduction::mean)
      .value("argmin", kernels::Reduction::argmin)
      .value("argmax", kernels::Reduction::argmax);
  add_reductions(library);
  library["softmax"] = [](const Arguments& given) {
    return given.run(kernels::softmax, given.tensor("input"), given.tensor("out"),
                     softmax_options(given));
  };
  library["layer_norm"] = [](const Arguments& given) {
    return given.run(kernels::layer_norm, given.tensor("input"), given.tensor("out"),
                     norm_options(given));
  };
  library["rms_norm"] = [](const Arguments& given) {
    return given.run(kernels::rms_norm, given.tensor("input"), given.tensor("out"),
                     norm_options(given));
  };
  library["softmax_backward"] = [](const Arguments& given) {
    return given.run(kernels::softmax_backward, given.tensor("output"),
                     given.tensor("output_gradient"), given.tensor("input_gradient"),
                     softmax_options(given));
  };
  library["layer_norm_backward"] = [](const Arguments& given) {
    return given.run(kernels::layer_norm_backward, given.tensor("input"), norm_gradients(given),
                     norm_options(given));
  };
  library["rms_norm_backward"] = [](const Arguments& given) {
    return given.run(kernels::rms_norm_backward, given.tensor("input"), norm_gradients(given),
                     norm_options(given));
  };
  library["cross_entropy"] = [](const Arguments& given) {
    return given.run(kernels::cross_entropy, given.tensor("logits"), given.tensor("targets"),
                     given.tensor("out"), cross_entropy_options(given), here());
  };
}

}  // namespace cubist::python
