// The tile layer.

#include <memory>

#include "parts.hpp"
#include "tracing.hpp"

namespace cubist::python {
namespace {

using namespace nb::literals;
using detail::TileAccess;
using detail::TileArgument;
using Givens = std::vector<Given>;
using Size = std::pair<int, int>;
/// Copying a `Tile` records a copy, so Python holds each through a pointer.
class HeldTile {
 public:
  explicit HeldTile(std::shared_ptr<Tile> tile)
      : tile_(std::make_shared<std::shared_ptr<Tile>>(std::move(tile))) {}

  [[nodiscard]] Tile& tile() const {
    if (*tile_ == nullptr) throw nb::value_error("a tile of for_tiles is used after its step");
    return **tile_;
  }
  [[nodiscard]] Tile& to_change() {
    ++version_;
    return tile();
  }
  /// How often it has been changed in place.
  [[nodiscard]] int version() const { return version_; }
  /// Also for the copies that Python has kept.
  void expire() const { tile_->reset(); }

 private:
  std::shared_ptr<std::shared_ptr<Tile>> tile_;
  int version_ = 0;
};
using TileOrScalar = std::variant<HeldTile, Handle, bool, std::int64_t, std::uint64_t, double>;

template <class Make>
HeldTile hold(const Make& make) {
  return HeldTile(std::shared_ptr<Tile>(new Tile(make())));  // `make_shared` would copy it
}

TileSize size_of(Size size) { return {size.first, size.second}; }

TileArgument argument_of(const TileOrScalar& given, Location where) {
  return std::visit(
      [&]<class T>(const T& value) -> TileArgument {
        if constexpr (std::is_same_v<T, HeldTile>) {
          return {value.tile(), where};
        } else if constexpr (std::is_same_v<T, Handle>) {
          return {Access::wrap<Number>(value), where};
        } else {
          return {value, where};
        }
      },
      given);
}

/// The tile layer takes its arguments in braces.
template <class Use>
HeldTile with_arguments(const std::vector<TileOrScalar>& given, const Use& use) {
  const Location where = here();
  const auto at = [&](std::size_t k) { return argument_of(given[k], where); };
  return hold([&] {
    switch (given.size()) {
      case 1: return use({at(0)});
      case 2: return use({at(0), at(1)});
      case 3: return use({at(0), at(1), at(2)});
      case 4: return use({at(0), at(1), at(2), at(3)});
      case 5: return use({at(0), at(1), at(2), at(3), at(4)});
      case 6: return use({at(0), at(1), at(2), at(3), at(4), at(5)});
      default: throw nb::type_error("map takes one to six tiles");
    }
  });
}

void bind_tilings(nb::module_& module) {
  nb::enum_<TileMethod>(module, "TileMethod")
      .value("warpgroups", TileMethod::warpgroups)
      .value("planes", TileMethod::planes)
      .value("registers", TileMethod::registers)
      .value("loops", TileMethod::loops);
  nb::class_<Tiling>(module, "Tiling")
      .def(nb::init<const Tiling&>())
      .def_ro("method", &Tiling::method)
      .def_ro("operand", &Tiling::operand)
      .def_ro("rows", &Tiling::rows)
      .def_ro("columns", &Tiling::columns)
      .def_ro("depth", &Tiling::depth)
      .def_ro("units", &Tiling::units)
      .def_ro("stages", &Tiling::stages)
      .def_ro("loads_to_shared", &Tiling::loads_to_shared)
      .def("name", &Tiling::name);
  module.def(
      "tilings",
      [](const Target& target, Type operand, int resident_columns, std::optional<TileMethod> method,
         int resident_operands) {
        return tilings(target, operand, {resident_columns, method, resident_operands});
      },
      "target"_a, "operand"_a, "resident_columns"_a, "method"_a.none(), "resident_operands"_a);

  struct OpenScope {
    std::optional<TileScope> scope;
  };
  nb::class_<OpenScope>(module, "TileScope")
      .def(nb::init<>())
      .def("open", traced([](OpenScope& self, const Tiling& tiling) {
             self.scope.emplace(tiling, here());
           }))
      .def("close", [](OpenScope& self) { self.scope.reset(); });
}

void bind_arithmetic(nb::module_& module) {
  using Arguments = std::initializer_list<TileArgument>;
  nb::class_<HeldTile>(module, "Tile")
      .def_prop_ro("version", &HeldTile::version)
      .def_prop_ro("type", [](const HeldTile& self) { return self.tile().element_type(); })
      .def_prop_ro("size",
                   [](const HeldTile& self) {
                     return Size(self.tile().size().rows, self.tile().size().columns);
                   })
      .def_static("full", traced([](Size size, Type type, const Given& value) {
                    return hold([&] {
                      return TileAccess::full(size_of(size), type, operand_of(value, here()));
                    });
                  }))
      .def_static("indices", traced([](int count, bool of_rows) {
                    return hold([&] { return TileAccess::indices(count, of_rows, here()); });
                  }))
      .def_static("apply", traced([](Op op, const std::vector<TileOrScalar>& given) {
                    return with_arguments(
                        given, [&](Arguments all) { return TileAccess::apply(op, all); });
                  }))
      .def_static("map",
                  traced([](std::optional<Type> type, const nb::callable& function,
                            const std::vector<TileOrScalar>& given) {
                    const auto each = [&](std::span<const Handle> values) {
                      return nb::cast<Handle>(function(std::vector(values.begin(), values.end())));
                    };
                    return with_arguments(
                        given, [&](Arguments all) { return TileAccess::map(type, each, all); });
                  }),
                  "type"_a.none(), "function"_a, "tiles"_a)
      .def("copy", traced([](const HeldTile& self) {
             return hold([&] { return Tile(self.tile(), here()); });
           }))
      .def("assign", traced([](HeldTile& self, const HeldTile& other) {
             self.to_change() = Tile(other.tile(), here());
           }))
      .def("update", traced([](HeldTile& self, Op op, const TileOrScalar& other) {
             TileAccess::update(self.to_change(), op, argument_of(other, here()));
           }))
      .def("cast", traced([](const HeldTile& self, Type type) {
             return hold([&] { return cast(type, self.tile(), here()); });
           }))
      .def("load", traced([](const HeldTile& self, Size size, const Givens& at) {
             return hold([&] { return load(self.tile(), size_of(size), position_of(at, here())); });
           }))
      .def("transposed", traced([](const HeldTile& self) {
             return hold([&] { return transposed(self.tile(), here()); });
           }))
      .def("reduce_rows", traced([](const HeldTile& self, Op op) {
             return hold([&] { return TileAccess::reduce_rows(self.tile(), op, here()); });
           }))
      .def("dot", traced([](const HeldTile& self, const HeldTile& other) {
             return hold([&] { return dot(self.tile(), other.tile(), here()); });
           }))
      .def("multiply_accumulate", traced([](HeldTile& self, const HeldTile& a, const HeldTile& b) {
             multiply_accumulate(self.to_change(), a.tile(), b.tile(), here());
           }));
}

/// What a source and a target are both made from.
template <class Matrix>
nb::class_<Matrix> bind_matrix(nb::module_& module, const char* name) {
  return nb::class_<Matrix>(module, name)
      .def_static("of_tensor",
                  traced([](const TiledTensor<Number>& tensor) { return Matrix(tensor, here()); }))
      .def_static("of_view",
                  traced([](const View<AnyValue>& view) { return Matrix(view, here()); }))
      .def_static(
          "of_vectors", traced([](Handle vectors, const Givens& shape, nb::callable locate) {
            const auto located = [locate = std::move(locate)](const Index& row,
                                                              const Index& column) {
              const auto [is_present, index] =
                  nb::cast<std::pair<Handle, Given>>(locate(handle_of(row), handle_of(column)));
              return Optional<Index>(Access::wrap<Bool>(is_present), index_of(index, here()));
            };
            return Matrix(Access::wrap<Slice<AnyValue>>(vectors), coordinates_of(shape, here()),
                          located, here());
          }))
      .def_prop_rw(
          "type", [](const Matrix& self) { return self.type; },
          [](Matrix& self, Type type) { self.type = type; });
}

void bind_transfers(nb::module_& module) {
  using Tiled = TiledTensor<Number>;
  nb::class_<Tiled>(module, "TiledTensor")
      .def("view", traced([](const Tiled& self) {
             const Tensor<Number>& tensor = self.tensor();
             return View(Access::wrap<Slice<AnyValue>>(handle_of(tensor.data())), tensor.layout());
           }))
      .def("stride", traced([](const Tiled& self, int axis) {
             return handle_of(self.tensor().stride(axis, here()));
           }))
      .def("matrix", traced([](const Tiled& self, const Givens& batch) {
             return self.matrix(coordinates_of(batch, here()));
           }));

  bind_matrix<TileSource>(module, "TileSource")
      .def_static("of_function", traced([](Type type, const Givens& shape, nb::callable read) {
                    const auto element = [read = std::move(read)](const Index& row,
                                                                  const Index& column) {
                      return Access::wrap<Number>(
                          nb::cast<Handle>(read(handle_of(row), handle_of(column))));
                    };
                    return TileSource(type, coordinates_of(shape, here()), element, here());
                  }))
      .def("load", traced([](const TileSource& self, Size size, const Givens& at) {
             return hold([&] { return load(self, size_of(size), position_of(at, here())); });
           }));
  bind_matrix<TileTarget>(module, "TileTarget")
      .def_static("of_function", traced([](Type type, const Givens& shape, nb::callable write) {
                    const auto element = [write = std::move(write)](const Number& value,
                                                                    const Index& row,
                                                                    const Index& column) {
                      write(handle_of(value), handle_of(row), handle_of(column));
                    };
                    return TileTarget(type, coordinates_of(shape, here()), element, here());
                  }))
      .def("store", traced([](const TileTarget& self, const Givens& at, const HeldTile& tile) {
             store(self, position_of(at, here()), tile.tile());
           }));

  nb::class_<TileSequence>(module, "TileSequence")
      .def_static(
          "of",
          traced([](const TileSource& source, Size size, const Givens& first, bool goes_down) {
            return TileSequence(source, size_of(size), position_of(first, here()), goes_down);
          }))
      .def("count", traced([](const TileSequence& self) { return handle_of(self.count()); }))
      .def("picked", traced([](const TileSequence& self, nb::callable order) {
             return self.picked([order = std::move(order)](const Index& step) {
               return index_of(nb::cast<Given>(order(handle_of(step))), here());
             });
           }));
  module.def(
      "for_tiles", traced([](const std::vector<TileSequence>& sequences, const Given& steps,
                             const nb::callable& body) {
        const auto run = [&](const Index& step, std::span<const Tile* const> tiles) {
          std::vector<HeldTile> stages;
          for (const Tile* tile : tiles) {
            // The tile layer refuses a write to a stage.
            stages.emplace_back(std::shared_ptr<Tile>(const_cast<Tile*>(tile), [](Tile*) {}));
          }
          const std::shared_ptr<void> expiry(nullptr, [&](void*) {
            for (const HeldTile& stage : stages) stage.expire();
          });
          body(handle_of(step), stages);
        };
        detail::for_tiles(sequences, index_of(steps, here()), run, here());
      }));
}

}  // namespace

void bind_tiles(nb::module_& module) {
  bind_tilings(module);
  bind_arithmetic(module);
  bind_transfers(module);
}

}  // namespace cubist::python
