// Device values: arithmetic, positions, planes, barriers and text.

#include "parts.hpp"
#include "tracing.hpp"

namespace cubist::python {
namespace {

Handle apply(Op op, const std::vector<Given>& given) {
  const Location where = here();
  const auto at = [&](std::size_t k) { return operand_of(given.at(k), where); };
  if (given.size() == 1) return detail::apply(op, {at(0)});
  if (given.size() == 2) return detail::apply(op, {at(0), at(1)});
  return detail::apply(op, {at(0), at(1), at(2)});
}

void bind_arithmetic(nb::module_& module) {
  nb::enum_<Op> ops(module, "Op");
#define CUBIST_NAME(name, ...) ops.value(#name, Op::name);
  CUBIST_LANEWISE_OPS(CUBIST_NAME)
  CUBIST_NAME(select)
#undef CUBIST_NAME

  nb::class_<Handle>(module, "Handle").def_prop_ro("type", &Handle::type);
  module.def("apply", traced_pointer(apply));
  module.def("make", traced([](Type type, const Given& value) {
               return detail::make(type, operand_of(value, here()));
             }));
  module.def("assign", traced([](Handle place, const Given& value) {
               detail::assign(place, operand_of(value, here()));
             }));
  module.def("select", traced([](const Given& condition, const Given& yes, const Given& no) {
               const Location where = here();
               return detail::select(operand_of(condition, where), operand_of(yes, where),
                                     operand_of(no, where));
             }));
  module.def("cast", traced([](Element element, Handle value) {
               return detail::convert(Op::cast, value.type().with_element(element),
                                      {value, here()});
             }));
  module.def("bit_cast", traced([](Type type, Handle value) {
               return detail::convert(Op::bit_cast, type, {value, here()});
             }));
  module.def("lane", traced([](Handle vector, const Given& lane) {
               const Location where = here();
               return detail::record(Op::lane, vector.type().lane(),
                                     {{vector, where}, subscript_of(lane, where)}, 0, where);
             }));
  module.def("fold_lanes", traced([](Op op, Handle vector) {
               return handle_of(detail::fold_lanes(op, Access::wrap<AnyValue>(vector), here()));
             }));
#define CUBIST_BITS(name)                                                     \
  module.def(#name, traced([](Handle value) {                                 \
               return handle_of(name(Access::wrap<Vec<Int>>(value), here())); \
             }));
  CUBIST_BITS(countl_one)
  CUBIST_BITS(countr_one)
  CUBIST_BITS(has_single_bit)
  CUBIST_BITS(bit_width)
  CUBIST_BITS(bit_floor)
  CUBIST_BITS(bit_ceil)
#undef CUBIST_BITS

  nb::class_<FastMathRules>(module, "FastMathRules").def(nb::init<bool, bool, bool, bool, bool>());
  struct MathScope {
    std::optional<FastMath> fast;
    std::optional<StrictMath> strict;
  };
  nb::class_<MathScope>(module, "MathScope")
      .def(nb::init<>())
      .def("relax", [](MathScope& scope, FastMathRules rules) { scope.fast.emplace(rules); })
      .def("tighten", [](MathScope& scope) { scope.strict.emplace(); })
      .def("close", [](MathScope& scope) {
        scope.fast.reset();
        scope.strict.reset();
      });
}

void bind_positions(nb::module_& module) {
#define CUBIST_POSITION(name) module.def(#name, traced([] { return handle_of(name(here())); }));
#define CUBIST_POSITIONS(name) \
  CUBIST_POSITION(name)        \
  CUBIST_POSITION(name##_x) CUBIST_POSITION(name##_y) CUBIST_POSITION(name##_z)
  CUBIST_POSITIONS(absolute_pos)
  CUBIST_POSITIONS(unit_pos)
  CUBIST_POSITIONS(cube_pos)
  CUBIST_POSITIONS(cube_dim)
  CUBIST_POSITIONS(cube_count)
  CUBIST_POSITION(plane_pos)
  CUBIST_POSITION(plane_dim)
  CUBIST_POSITION(plane_count)
  CUBIST_POSITION(unit_pos_plane)
  CUBIST_POSITION(plane_elect)
#undef CUBIST_POSITIONS
#undef CUBIST_POSITION
  module.def("cube_shape", [] {
    const Extent shape = cube_shape(here());
    return std::tuple(shape.x, shape.y, shape.z);
  });
  module.def("target", [] { return target(here()); });
}

void bind_cooperation(nb::module_& module) {
#define CUBIST_ACROSS(name, Value)                                         \
  module.def(#name, traced([](Handle value) {                              \
               return handle_of(name(Access::wrap<Value>(value), here())); \
             }));
  CUBIST_ACROSS(plane_sum, AnyValue)
  CUBIST_ACROSS(plane_product, AnyValue)
  CUBIST_ACROSS(plane_min, AnyValue)
  CUBIST_ACROSS(plane_max, AnyValue)
  CUBIST_ACROSS(plane_inclusive_sum, AnyValue)
  CUBIST_ACROSS(plane_inclusive_product, AnyValue)
  CUBIST_ACROSS(plane_exclusive_sum, AnyValue)
  CUBIST_ACROSS(plane_exclusive_product, AnyValue)
  CUBIST_ACROSS(plane_any, Vec<Bool>)
  CUBIST_ACROSS(plane_all, Vec<Bool>)
  CUBIST_ACROSS(assume_uniform, AnyValue)
  CUBIST_ACROSS(uniform_load, AnyValue)
#undef CUBIST_ACROSS
#define CUBIST_FROM_UNIT(name)                                                                    \
  module.def(#name, traced([](Handle value, const Given& unit) {                                  \
               return handle_of(name(Access::wrap<AnyValue>(value), subscript_of(unit, here()))); \
             }));
  CUBIST_FROM_UNIT(plane_broadcast)
  CUBIST_FROM_UNIT(plane_shuffle)
  CUBIST_FROM_UNIT(plane_shuffle_xor)
  CUBIST_FROM_UNIT(plane_shuffle_up)
  CUBIST_FROM_UNIT(plane_shuffle_down)
#undef CUBIST_FROM_UNIT
#define CUBIST_VOTE(name)                                                       \
  module.def(#name, traced([](Handle condition) {                               \
               return handle_of(name({Access::wrap<Bool>(condition), here()})); \
             }));
  CUBIST_VOTE(plane_ballot)
  CUBIST_VOTE(cube_any)
  CUBIST_VOTE(cube_all)
#undef CUBIST_VOTE
  module.def("sync_cube", traced([] { sync_cube(here()); }));
  module.def("sync_storage", traced([] { sync_storage(here()); }));
  module.def("sync_plane", traced([] { sync_plane(here()); }));
  module.def("start_early", traced([] { start_early(here()); }));
}

void record_text(std::optional<Handle> asserted, const std::string& format,
                 const std::vector<Handle>& values) {
  const Location where = here();
  std::vector<detail::Printed> printed;
  printed.reserve(values.size());
  for (const Handle value : values) printed.push_back({std::nullopt, {operand_of(value, where)}});
  if (asserted) {
    detail::record_text(Op::assertion, {{*asserted, where}}, {format, where}, printed);
  } else {
    detail::record_text(Op::print, {}, {format, where}, printed);
  }
}

}  // namespace

void bind_values(nb::module_& module) {
  bind_arithmetic(module);
  bind_positions(module);
  bind_cooperation(module);
  module.def("record_text", traced_pointer(record_text), nb::arg("asserted").none(),
             nb::arg("format"), nb::arg("values"));
  module.def("comment", traced([](const std::string& text) { comment(text, here()); }));
  module.def("here", [] {
    const Location where = here();
    return std::pair(nb::bytes(where.file != nullptr ? where.file : ""), where.line);
  });
}

}  // namespace cubist::python
