// Slices, layouts, views, samplers, structs in memory and atomics. An element is given as its
// place.

#include "braces.hpp"
#include "parts.hpp"
#include "tracing.hpp"

namespace cubist::python {
namespace {

using Givens = std::vector<Given>;
using AnyView = View<AnyValue>;
using detail::Combine;
using detail::StructRange;

Slice<AnyValue> slice_of(Handle memory) { return Access::wrap<Slice<AnyValue>>(memory); }

void bind_slices(nb::module_& module) {
  module.def("shared", traced([](Type type, std::int64_t count) {
               return detail::allocate(Op::shared, type, detail::operand(count, here()));
             }));
  module.def("local", traced([](Type type, std::int64_t count) {
               return detail::allocate(Op::local, type, detail::operand(count, here()));
             }));
  module.def("constants", traced([](Type type, const Givens& numbers) {
               std::vector<Handle> table;
               for (const Given& number : numbers) table.push_back(operand_of(number, {}).handle);
               return detail::constant_table(type, table, here());
             }));
  module.def("free_shared", traced([](Handle memory) { free_shared(slice_of(memory), here()); }));
  module.def("size",
             traced([](Handle memory) { return handle_of(slice_of(memory).size(here())); }));
  module.def("element", traced([](Handle memory, const Given& index) {
               return handle_of(slice_of(memory)[subscript_of(index, here())]);
             }));
  module.def("subslice", traced([](Handle memory, const Given& offset, const Given& count) {
               const Location where = here();
               return handle_of(slice_of(memory).subslice(subscript_of(offset, where),
                                                          subscript_of(count, where)));
             }));
  module.def("reinterpret", traced([](Handle memory, Type type) {
               return handle_of(slice_of(memory).as<AnyValue>(type, here()));
             }));
}

/// `View` and `Layout` have these under the same names.
template <class Shaped>
void bind_reshaping(nb::class_<Shaped>& shaped) {
  shaped.def("rank", &Shaped::rank)
      .def("shape", traced([](const Shaped& self) { return handles_of(self.shape()); }))
      .def("size", traced([](const Shaped& self) { return handle_of(self.size()); }))
      .def("contains", traced([](const Shaped& self, const Givens& at) {
             return handle_of(self.contains(position_of(at, here())));
           }))
      .def("permute", traced([](const Shaped& self, const std::vector<int>& order) {
             return self.permute(order, here());
           }))
      .def("slice", traced([](const Shaped& self, int axis, const Givens& start_count_step) {
             const Coordinates range = coordinates_of(start_count_step, here());
             return self.slice(axis, range.at(0), range.at(1), range.at(2), here());
           }))
      .def("fix", traced([](const Shaped& self, int axis, const Given& position) {
             return self.fix(axis, index_of(position, here()), here());
           }))
      .def("broadcast", traced([](const Shaped& self, const Givens& shape) {
             return self.broadcast(coordinates_of(shape, here()), here());
           }))
      .def("reshape", traced([](const Shaped& self, const Givens& shape) {
             return self.reshape(coordinates_of(shape, here()));
           }))
      .def("tiles", traced([](const Shaped& self, const Givens& shape) {
             return self.tiles(coordinates_of(shape, here()), here());
           }))
      .def("tile", traced([](const Shaped& self, const Givens& shape, const Givens& which) {
             const Coordinates extents = coordinates_of(shape, here());
             return self.tile(extents, coordinates_of(which, here()), here());
           }))
      .def("swizzle", traced([](const Shaped& self, int bits, int base, int shift) {
             return self.swizzle({bits, base, shift}, here());
           }))
      .def("remap", traced([](const Shaped& self, const Givens& shape, nb::callable map) {
             const auto mapped = [map = std::move(map)](const Coordinates& at) {
               return coordinates_of(nb::cast<Givens>(map(handles_of(at))), here());
             };
             return self.remap(coordinates_of(shape, here()), mapped, here());
           }));
}

void bind_views(nb::module_& module) {
  nb::class_<Layout> layout(module, "Layout");
  bind_reshaping(layout);
  layout
      .def_static("row_major", traced([](const Givens& shape) {
                    return Layout::row_major(coordinates_of(shape, here()), here());
                  }))
      .def_static("strided", traced([](const Givens& shape, const Givens& strides) {
                    const Coordinates extents = coordinates_of(shape, here());
                    return Layout::strided(extents, coordinates_of(strides, here()), here());
                  }))
      .def("offset", traced([](const Layout& self, const Givens& at) {
             return handle_of(self.offset(position_of(at, here())));
           }));

  nb::class_<AnyView> view(module, "View");
  bind_reshaping(view);
  view.def_static("over", traced([](Handle memory, const Layout& indexed) {
                    return AnyView(slice_of(memory), indexed);
                  }))
      .def("data", [](const AnyView& self) { return handle_of(self.data()); })
      .def("layout", [](const AnyView& self) { return self.layout(); })
      .def("element", traced([](const AnyView& self, const Givens& at) {
             return handle_of(self[position_of(at, here())]);
           }));

  nb::class_<Tensor<AnyValue>>(module, "Tensor")
      .def("view", traced([](const Tensor<AnyValue>& self) { return self.view(); }))
      .def("stride", traced([](const Tensor<AnyValue>& self, int axis) {
             return handle_of(self.stride(axis, here()));
           }));
}

/// `Lane` decides the type of the result.
template <class Lane>
Handle sample(const AnyView& view, const std::vector<Border>& borders,
              const std::vector<Handle>& at) {
  const View typed(Access::wrap<Slice<Vec<Lane>>>(handle_of(view.data())), view.layout());
  const Location where = here();
  const auto sampler = with_braces<max_rank, Border>(
      borders, [&](std::initializer_list<Border> list) { return Sampler(typed, list, where); });
  detail::Between between({}, where);
  for (const Handle each : at) between.coordinates.emplace_back(Access::wrap<F32>(each), where);
  return handle_of(sampler.sample(between));
}

void bind_samplers(nb::module_& module) {
  nb::enum_<Border>(module, "Border")
      .value("zero", Border::zero)
      .value("clamp", Border::clamp)
      .value("wrap", Border::wrap)
      .value("mirror", Border::mirror);
  module.def("apply_border", traced([](Border border, const Given& coordinate, Handle extent) {
               const detail::Bordered place = detail::apply_border(
                   border, subscript_of(coordinate, here()), Access::wrap<Index>(extent));
               return std::pair(handle_of(place.position), handle_of(place.is_inside));
             }));
  module.def("sample", traced([](const AnyView& view, const std::vector<Border>& borders,
                                 const std::vector<Handle>& at) {
               const bool has_doubles = view.element_type().element == Element::f64;
               return (has_doubles ? sample<F64> : sample<Number>)(view, borders, at);
             }));
}

void bind_divisors(nb::module_& module) {
  nb::class_<Divisor>(module, "Divisor")
      .def("value", traced([](const Divisor& self) { return handle_of(self.value(here())); }))
      .def("quotient", traced([](const Divisor& self, Handle dividend) {
             return handle_of(detail::In<Index>(Access::wrap<Index>(dividend), here()) / self);
           }))
      .def("remainder", traced([](const Divisor& self, Handle dividend) {
             return handle_of(detail::In<Index>(Access::wrap<Index>(dividend), here()) % self);
           }));
  module.def("unflatten", traced([](const Given& flat, const Givens& shape) {
               const Index position = index_of(flat, here());
               return handles_of(unflatten(position, coordinates_of(shape, here()), here()));
             }));
  module.def("unflatten_fast", traced([](const Given& flat, const std::vector<Divisor>& shape) {
               return handles_of(unflatten(index_of(flat, here()), shape, here()));
             }));
}

void bind_structs(nb::module_& module) {
  using Position = StructRange::Position;
  const nb::class_<Position> position(module, "StructPosition");
  nb::class_<StructRange>(module, "StructRange")
      .def_static("of", traced([](const Given& count) {
                    const Handle size = handle_of(index_of(count, here()));
                    return StructRange{.size = size, .whole_size = size};
                  }))
      .def_ro("size", &StructRange::size)
      .def("part", traced([](const StructRange& self, const Given& offset, const Given& count) {
             return self.part(subscript_of(offset, here()), subscript_of(count, here()));
           }))
      .def("locate", traced([](const StructRange& self, const Given& index) {
             return self.locate(subscript_of(index, here()), {});
           }))
      .def("in_buffer", traced([](const StructRange& self, Handle buffer, Type type,
                                  std::uint32_t stride, std::uint32_t offset, const Position& at) {
             return self.in_buffer(buffer, type, {.stride = stride, .offset = offset}, at, here());
           }))
      .def_static("in_array", traced([](Handle array, const Position& at) {
                    return StructRange::in_array(array, at, here());
                  }));
}

void bind_atomics(nb::module_& module) {
  nb::enum_<std::memory_order>(module, "MemoryOrder")
      .value("relaxed", std::memory_order_relaxed)
      .value("acquire", std::memory_order_acquire)
      .value("release", std::memory_order_release)
      .value("acq_rel", std::memory_order_acq_rel)
      .value("seq_cst", std::memory_order_seq_cst);
  nb::enum_<Scope>(module, "Scope").value("cube", Scope::cube).value("device", Scope::device);
  nb::enum_<Combine>(module, "Combine")
      .value("add", Combine::add)
      .value("sub", Combine::sub)
      .value("min", Combine::min)
      .value("max", Combine::max)
      .value("bit_and", Combine::bit_and)
      .value("bit_or", Combine::bit_or)
      .value("bit_xor", Combine::bit_xor)
      .value("exchange", Combine::exchange)
      .value("load", Combine::load)
      .value("store", Combine::store);

  module.def("update_atomic", traced([](Handle place, Combine combine, const Given& value,
                                        std::memory_order order, Scope scope) {
               return detail::update_atomic(place, operand_of(value, here()),
                                            {combine, static_cast<std::uint8_t>(order), scope});
             }));
  module.def("compare_exchange", traced([](Handle place, Handle expected, Handle desired,
                                           std::memory_order order, Scope scope) {
               const Location where = here();
               Number seen(Access::wrap<Number>(expected), where);
               const Bool is_stored = Access::wrap<Atomic<Number>>(place).compare_exchange(
                   seen, {Access::wrap<Number>(desired), where}, order, scope);
               return std::pair(handle_of(is_stored), handle_of(Number(seen, where)));
             }));
  module.def("uniform_load_atomic", traced([](Handle place, std::memory_order order, Scope scope) {
               return detail::load_atomic_once(place, order, scope, here());
             }));
  module.def("atomic_fence", traced([](std::memory_order order, Scope scope) {
               atomic_fence(order, scope, here());
             }));
}

}  // namespace

void bind_memory(nb::module_& module) {
  bind_slices(module);
  bind_views(module);
  bind_samplers(module);
  bind_divisors(module);
  bind_structs(module);
  bind_atomics(module);
}

}  // namespace cubist::python
