// Matrix products.

#include "cubist/kernels/matmul.hpp"

#include "library/families.hpp"

namespace cubist::python {
namespace {

constexpr auto any_matmul = [](const auto&... all) { return kernels::matmul(all...); };
constexpr auto any_matmul_algorithms = [](const auto&... all) {
  return kernels::matmul_algorithms(all...);
};

kernels::MatmulOptions matmul_options(const Arguments& given) {
  kernels::MatmulOptions options;
  given.read("tf32", options.tf32);
  given.read("scale", options.scale);
  given.read("a_scale", options.a_scale);
  given.read("b_scale", options.b_scale);
  given.read("epilogue", options.epilogue);
  given.read("algorithm", options.algorithm);
  return options;
}

kernels::ComplexMatmulOptions complex_options(const Arguments& given) {
  kernels::ComplexMatmulOptions options;
  given.read("conjugates_a", options.conjugates_a);
  given.read("conjugates_b", options.conjugates_b);
  given.read("tf32", options.tf32);
  return options;
}

kernels::PackOptions pack_options(const Arguments& given) {
  kernels::PackOptions options;
  given.read("rows", options.rows);
  given.read("tf32", options.tf32);
  return options;
}

/// For a plain `a`, and a `b` that may be quantised.
template <class Overloads>
nb::object run_product(const Arguments& given, const Overloads& function) {
  const auto by = [&](const auto& b) {
    return given.run(function, given.tensor("a"), b, given.tensor("out"), matmul_options(given));
  };
  return given.has("b") ? by(given.tensor("b")) : by(quantized_tensor(given, "b"));
}

}  // namespace

void add_matmul(Library& library) {
  library["matmul"] = [](const Arguments& given) {
    if (given.has("a")) return run_product(given, any_matmul);
    return given.run(any_matmul, quantized_tensor(given, "a"), quantized_tensor(given, "b"),
                     given.tensor("out"), matmul_options(given));
  };
  library["matmul_algorithms"] = [](const Arguments& given) {
    return run_product(given, any_matmul_algorithms);
  };
  library["complex_matmul"] = [](const Arguments& given) {
    return given.run(kernels::complex_matmul, given.tensor("a"), given.tensor("b"),
                     given.tensor("out"), complex_options(given));
  };
  library["grouped_matmul"] = [](const Arguments& given) {
    return given.run(kernels::grouped_matmul, given.tensor("a"), given.tensor("b"),
                     given.tensor("offsets"), given.tensor("out"), matmul_options(given));
  };
  library["pack_weights"] = [](const Arguments& given) {
    return given.run(kernels::pack_weights, given.tensor("b"), pack_options(given));
  };
}

}  // namespace cubist::python
