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
      .def_ro("supports", &Target::supports)
      .def_ro("guarantees", &Target::guarantees);
  module.def(
      "target_named", [](const std::string& name) { return target_named(name); },
      "A target for `Kernel.compile`, such as `sm_90`.");
  module.def("target_names", target_names);
}

}  // namespace cubist::python
