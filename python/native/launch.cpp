// Launching and compiling a Python kernel.

#include "launch.hpp"

#include <array>
#include <atomic>

#include "ctrl_c.hpp"
#include "package.hpp"
#include "parts.hpp"
#include "preparations.hpp"
#include "python_function.hpp"

namespace cubist::python {
namespace {

using namespace nb::literals;
using Triple = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

Extent extent_of(const Triple& sizes) { return std::make_from_tuple<Extent>(sizes); }
Triple sizes_of(Extent extent) { return {extent.x, extent.y, extent.z}; }

std::vector<PyObject*> items_of(const nb::list& list) {
  std::vector<PyObject*> items;
  for (const nb::handle item : list) items.push_back(item.ptr());
  return items;
}

/// The members of a `cubist._runtime.kernel.Variant`, which holds them.
struct Variant {
  explicit Variant(nb::handle tuple)
      : signature(nb::cast<Signature&>(nb::handle(PyTuple_GetItem(tuple.ptr(), 0)))),
        make_recorder(PyTuple_GetItem(tuple.ptr(), 1)),
        is_checked(PyTuple_GetItem(tuple.ptr(), 2) == Py_True) {}

  Signature& signature;
  nb::handle make_recorder;
  bool is_checked;
};

/// One attempt at a call of a kernel. `recorder` is made when it is first needed.
class Call {
 public:
  Call(const Variant& variant, std::span<PyObject* const> leaves, nb::object& recorder)
      : variant_(variant),
        recorder_(recorder),
        written_(variant.signature.written) {  // while the GIL guards it
    Parameters::gather(variant.signature, leaves, values_, arrays_);
  }

  /// The grid is one of the two.
  void launch(const Place& place, const Grid* grid, const IndirectCubes* indirect) {
    try {
      run(place, grid, indirect);
    } catch (const cpu::Stopped&) {
      arrays_.announce_writes();  // which it has made in part
      throw;
    }
    arrays_.announce_writes();
  }

  CompiledKernel compile(const Target& target, const Triple& units) {
    CompiledKernel result;
    Callback::unlocked([&] {
      const Parameters parameters = prepare(std::nullopt, Need::whole_call);
      submit(detail::Launch(target, {.units = extent_of(units)}, result), parameters);
    });
    return result;
  }

 private:
  void run(const Place& place, const Grid* grid, const IndirectCubes* indirect) {
    Callback::unlocked([&] {
      with_parameters(place, [&](const Parameters& parameters) {
        const StopOnCtrlC stoppable(arrays_.stream());
        if (indirect != nullptr) {
          const IndirectGrid from_buffer{indirect->cubes.tensor.buffer().as<std::uint32_t>(),
                                         indirect->units};
          submit(detail::Launch(arrays_.stream(), from_buffer), parameters);
        } else {
          submit(detail::Launch(arrays_.stream(), *grid), parameters);
        }
      });
      arrays_.finish();
    });
  }

  /// Gives `use` those of an earlier launch on the same tensors, or else prepares them.
  template <class Use>
  void with_parameters(const Place& place, const Use& use) {
    const std::uint64_t serial = std::atomic_ref(variant_.signature.identity.serial).load();
    const std::uint64_t hash = place || serial == 0 ? 0 : arrays_.hash(serial);
    if (hash == 0) return use(prepare(place, Need::one_launch));

    PreparationSlot& slot = preparation_slot(hash);
    const bool recurs = std::exchange(slot.hash, hash) == hash;
    // It is out of its slot meanwhile, because a recording runs Python.
    std::unique_ptr<Preparation> kept = std::move(slot.kept);
    if (kept != nullptr && kept->signature == serial &&
        kept->parameters.update(written_, values_) && arrays_.bring_as_before(kept->loans)) {
      use(kept->parameters);
    } else {
      const Parameters parameters = prepare(place, Need::one_launch);
      use(parameters);
      if (std::optional<Loans> loans = recurs ? arrays_.loans() : std::nullopt)
        kept = std::make_unique<Preparation>(serial, std::move(*loans), parameters);
    }
    slot.kept = std::move(kept);
  }

  Parameters prepare(const Place& place, Need need) {
    arrays_.bring(place, need);
    Signature& signature = variant_.signature;
    for (std::size_t k = 0, array = 0; k < written_.size(); ++k) {
      if (!signature.leaves[k].is_array()) continue;
      if (written_[k] != 0) arrays_.will_write(array);
      ++array;
    }
    const std::shared_ptr<Signature> unowned(std::shared_ptr<void>(), &signature);
    return {unowned, written_, values_, arrays_};
  }

  void submit(detail::Launch launch, const Parameters& parameters) const {
    detail::CollectArguments collect{launch};
    parameters.collect(collect);
    const auto run = [&] {
      Parameters own = parameters;
      detail::begin_run();
      detail::BindParameters bind;
      own.bind(bind);
      Callback::locked([&] {
        if (!recorder_.is_valid()) recorder_ = variant_.make_recorder();
        untraced(recorder_.type().attr("__call__"))(recorder_, own.objects(), own.written());
      });
    };
    launch.submit({&variant_.signature.identity, "", variant_.signature.name, variant_.is_checked,
                   [](const void* function) { (*static_cast<const decltype(run)*>(function))(); },
                   &run});
  }

  const Variant& variant_;
  nb::object& recorder_;
  std::array<std::byte, 8192> space_;  ///< A launch of a few arguments needs no more.
  std::pmr::monotonic_buffer_resource memory_{space_.data(), space_.size()};
  Flags written_;
  Parameters::Values values_{&memory_};
  Arrays arrays_{&memory_};
};

/// Tries again while the recording finds a store to an array that was bound as read-only.
template <class Attempt>
auto until_writes_settle(nb::handle variant, std::span<PyObject* const> leaves,
                         const Attempt& attempt) {
  const Variant members(variant);
  nb::object recorder;
  while (true) {
    try {
      Call call(members, leaves, recorder);
      return attempt(call);
    } catch (const nb::python_error& error) {
      if (!error.matches(nb::module_::import_("cubist._runtime.kernel").attr("WritesMore"))) throw;
    }
  }
}

/// A grid never changes, so the latest serves again.
nb::object cover_line(std::int64_t units) {
  static std::int64_t latest_units = 0;
  static nb::object& latest = *new nb::object;
  if (!latest.is_valid() || units != latest_units) {
    nb::object grid = nb::cast(cover(units));
    std::swap(latest, grid);
    latest_units = units;
  }
  return latest;
}

void bind_signatures(nb::module_& module) {
  using detail::Family;
  nb::enum_<Passing>(module, "Passing")
      .value("scalar", Passing::scalar)
      .value("slice", Passing::slice)
      .value("tensor", Passing::tensor)
      .value("tiled_tensor", Passing::tiled_tensor)
      .value("divisor", Passing::divisor)
      .value("quantized_part", Passing::quantized_part)
      .value("quantized", Passing::quantized);
  nb::enum_<Family>(module, "Family")
      .value("any", Family::any)
      .value("number", Family::number)
      .value("integer", Family::integer)
      .value("floating", Family::floating);
  nb::class_<Leaf>(module, "Leaf")
      .def(
          nb::init<std::string, Passing, std::optional<Element>, Family, int, std::optional<int>>(),
          "name"_a, "passing"_a, "element"_a.none(), "family"_a, "width"_a, "rank"_a.none())
      .def_ro("name", &Leaf::name)
      .def_prop_ro("is_array", &Leaf::is_array);
  nb::class_<Signature>(module, "Signature")
      .def("__init__",
           [](Signature* self, std::string name, std::vector<Leaf> leaves) {
             const std::size_t count = leaves.size();
             new (self) Signature{std::move(name), std::move(leaves), Flags(count, 0)};
           })
      .def("mark_written", [](Signature& self, std::size_t leaf) { self.written.at(leaf) = 1; });

  nb::class_<PythonFunction>(module, "Function")
      .def("__init__", [](PythonFunction* self, const std::shared_ptr<Signature>& signature,
                          const nb::list& arguments, nb::callable record) {
        Arrays arrays;
        Parameters::Values values;
        Parameters::gather(*signature, items_of(arguments), values, arrays);
        if (arrays.size() != 0) arrays.bring(std::nullopt, Need::beyond_call);
        new (self)
            PythonFunction(std::move(record), {signature, signature->written, values, arrays});
      });
}

}  // namespace

void launch(nb::handle variant, std::span<PyObject* const> leaves, nb::handle place,
            nb::handle grid) {
  const Place where = place.is_none() ? std::nullopt : nb::cast<Place>(place);
  const Grid* direct = nullptr;
  const IndirectCubes* indirect =
      nb::try_cast(grid, direct, false) ? nullptr : nb::cast<const IndirectCubes*>(grid);
  until_writes_settle(variant, leaves, [&](Call& call) { call.launch(where, direct, indirect); });
}

void bind_launch(nb::module_& module) {
  bind_signatures(module);
  nb::class_<Grid>(module, "Grid", nb::pooled())
      .def("__init__",
           [](Grid* self, const Triple& cubes, const Triple& units) {
             new (self) Grid{extent_of(cubes), extent_of(units)};
           })
      .def_prop_ro("cubes", [](const Grid& self) { return sizes_of(self.cubes); })
      .def_prop_ro("units", [](const Grid& self) { return sizes_of(self.units); });
  module.def("cover", cover_line, "units"_a, nb::sig("def cover(units: int) -> Grid"),
             "A grid of at least so many units, in cubes that suit every device.");
  module.def(
      "cover", [](std::int64_t x, std::int64_t y) { return cover(x, y); }, "width"_a, "height"_a);
  module.def(
      "cover", [](std::int64_t x, std::int64_t y, std::int64_t z) { return cover(x, y, z); },
      "width"_a, "height"_a, "depth"_a);
  nb::class_<IndirectCubes>(module, "IndirectGrid")
      .def("__init__", [](IndirectCubes* self, const Array& cubes, const Triple& units) {
        new (self) IndirectCubes{cubes, extent_of(units)};
      });

  module.def(
      "launch",
      [](const nb::tuple& variant, const nb::list& leaves, nb::handle place, nb::handle grid) {
        launch(variant, items_of(leaves), place, grid);
      },
      "variant"_a, "leaves"_a, "place"_a.none(), "grid"_a);
  bind_launcher(module);

  nb::class_<CompiledKernel>(module, "CompiledKernel")
      .def_ro("name", &CompiledKernel::name)
      .def_ro("entry", &CompiledKernel::entry)
      .def_ro("text", &CompiledKernel::text, "PTX or WGSL.")
      .def_ro("words", &CompiledKernel::words, "SPIR-V, or an AMD code object.")
      .def("json", &CompiledKernel::json, "How to bind and launch it.");
  module.def("compile", [](const nb::tuple& variant, const nb::list& leaves, const Target& target,
                           const Triple& units) {
    return until_writes_settle(variant, items_of(leaves),
                               [&](Call& call) { return call.compile(target, units); });
  });
}

}  // namespace cubist::python
