// Attention and its gradients.

#include "cubist/kernels/attention.hpp"

#include "library/families.hpp"

namespace cubist::python {
namespace {

kernels::MaskFunction mask_function(const Arguments& given) {
  using adapting::Functor;
  const auto function = given.get<PythonFunction>("mask_function");
  const int count = given.get<int>("mask_arguments");
  if (count == 2) return Functor<Bool, Index, Index>{function};
  if (count == 3) return Functor<Bool, Index, Index, Index>{function};
  return Functor<Bool, Index, Index, Index, Index>{function};
}

kernels::AttentionOptions attention_options(const Arguments& given) {
  kernels::AttentionOptions options;
  given.read("causal", options.causal);
  given.read("scale", options.scale);
  given.read("algorithm", options.algorithm);
  given.read("mask", options.mask);
  given.read("score_function", options.score_function);
  given.read("bias", options.bias);
  given.read("key_lengths", options.key_lengths);
  given.read("query_lengths", options.query_lengths);
  given.read("page_table", options.page_table);
  given.read("key_scale", options.key_scale);
  given.read("value_scale", options.value_scale);
  given.read("log_sum_exp", options.log_sum_exp);
  if (given.has("mask_function")) options.mask_function = mask_function(given);
  return options;
}

kernels::AttentionGradients attention_gradients(const Arguments& given) {
  kernels::AttentionGradients gradients{given.tensor("out_gradient"), given.tensor("q_gradient"),
                                        given.tensor("k_gradient"), given.tensor("v_gradient")};
  given.read("bias_gradient", gradients.bias);
  given.read("score_derivative", gradients.score_derivative);
  return gradients;
}

}  // namespace

void add_attention(Library& library) {
  library["attention"] = [](const Arguments& given) {
    return given.run(kernels::attention, given.tensor("q"), given.tensor("k"), given.tensor("v"),
                     given.tensor("out"), attention_options(given));
  };
  library["attention_algorithms"] = [](const Arguments& given) {
    return given.run(kernels::attention_algorithms, given.tensor("q"), given.tensor("k"),
                     given.tensor("v"), given.tensor("out"), attention_options(given));
  };
  library["attention_backward"] = [](const Arguments& given) {
    return given.run(kernels::attention_backward, given.tensor("q"), given.tensor("k"),
                     given.tensor("v"), given.tensor("out"), attention_gradients(given),
                     attention_options(given));
  };
  library["attention_backward_algorithms"] = [](const Arguments& given) {
    return given.run(kernels::attention_backward_algorithms, given.tensor("q"), given.tensor("k"),
                     given.tensor("v"), given.tensor("out"), attention_options(given));
  };
}

}  // namespace cubist::python
