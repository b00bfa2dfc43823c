// Types and targets, as data.

#include "parts.hpp"

namespace cubist::python {

void bind_target(nb::module_& module) {
  nb::enum_<Element> elements(module, "Element");
  for (const detail::ElementFacts& facts : detail::elements)
    elements.value(facts.name.data(), facts.element);  // NOLINT(*-stringview-data-usage): a literal

  nb::class_<Type>(module, "Type")
      .def(nb::init<Element, int>())
      .def_ro("element", &Type::element)
      .def_ro("width", &Type::width)
      .def_prop_ro("is_float", &Type::is_float)
      .def_prop_ro("is_signed_integer", &Type::is_signed_integer)
      .def_prop_ro("bytes", &Type::bytes);

  nb::enum_<Feature>(module, "Feature")
      .value("f16_conversion", Feature::f16_conversion)
      .value("bf16_conversion", Feature::bf16_conversion)
      .value("fp8_conversion", Feature::fp8_conversion)
      .value("saturating_conversion", Feature::saturating_conversion)
      .value("saturating_arithmetic", Feature::saturating_arithmetic)
      .value("bit_reversal", Feature::bit_reversal)
      .value("word_bit_reversal", Feature::word_bit_reversal)
      .value("any_width_popcount", Feature::any_width_popcount)
      .value("any_width_zero_counts", Feature::any_width_zero_counts)
      .value("narrow_integers", Feature::narrow_integers)
      .value("f32_atomic_add", Feature::f32_atomic_add)
      .value("f64_atomic_add", Feature::f64_atomic_add)
      .value("fused_fma", Feature::fused_fma)
      .value("exact_division", Feature::exact_division)
      .value("approximate_functions", Feature::approximate_functions)
      .value("f16_matrices", Feature::f16_matrices)
      .value("bf16_matrices", Feature::bf16_matrices)
      .value("tf32_matrices", Feature::tf32_matrices)
      .value("int8_matrices", Feature::int8_matrices)
      .value("fp8_matrices", Feature::fp8_matrices)
      .value("async_copy", Feature::async_copy)
      .value("store_matrices", Feature::store_matrices)
      .value("register_reallocation", Feature::register_reallocation)
      .value("early_start", Feature::early_start)
      .value("f16_arithmetic", Feature::f16_arithmetic)
      .value("bf16_arithmetic", Feature::bf16_arithmetic)
      .value("bf16_dot_products", Feature::bf16_dot_products)
      .value("int8_dot_products", Feature::int8_dot_products)
      .value("int16_dot_products", Feature::int16_dot_products)
      .value("block_products", Feature::block_products)
      .value("number_min_max", Feature::number_min_max)
      .value("close_rsqrt_estimate", Feature::close_rsqrt_estimate)
      .value("same_sign_dot_products", Feature::same_sign_dot_products);
  nb::class_<Support>(module, "Support")
      .def_ro("int64", &Support::int64)
      .def_ro("float64", &Support::float64)
      .def_ro("wide_atomics", &Support::wide_atomics)
      .def_ro("ordered_atomics", &Support::ordered_atomics)
      .def_ro("planes", &Support::planes);
  nb::class_<Guarantees>(module, "Guarantees")
      .def_ro("f32_subnormals", &Guarantees::f32_subnormals)
      .def_ro("f64_subnormals", &Guarantees::f64_subnormals)
      .def_ro("special_values", &Guarantees::special_values)
      .def_ro("strict_arithmetic", &Guarantees::strict_arithmetic)
      .def_ro("fused_fma", &Guarantees::fused_fma)
      .def_ro("exact_division", &Guarantees::exact_division)
      .def_ro("whole_planes", &Guarantees::whole_planes)
      .def_ro("planes_reconverge", &Guarantees::planes_reconverge)
      .def_ro("exact_flex32", &Guarantees::exact_flex32);
  nb::class_<Target>(module, "Target", "What a device can do.")
      .def_ro("backend", &Target::backend)
      .def_ro("architecture", &Target::architecture)
      .def_ro("plane_size", &Target::plane_size)
      .def_ro("max_units", &Target::max_units)
      .def_ro("max_shared_bytes", &Target::max_shared_bytes)
      .def_ro("max_local_bytes", &Target::max_local_bytes)
      .def_ro("max_lanes", &Target::max_lanes)
      .def_ro("simd_registers", &Target::simd_registers)
      .def_ro("simd_bytes", &Target::simd_bytes)
      .def("has", &Target::has, nb::arg("feature"), "Whether it does that in hardware.")
      .def_ro("supports", &Target::supports)
      .def_ro("guarantees", &Target::guarantees);
  module.def(
      "target_named", [](const std::string& name) { return target_named(name); },
      "A target for `Kernel.compile`, such as `sm_90`.");
  module.def("target_names", target_names);
}

}  // namespace cubist::python
