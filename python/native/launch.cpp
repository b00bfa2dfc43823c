// Launching and compiling a Python kernel.

#include "ctrl_c.hpp"
#include "parts.hpp"
#include "python_function.hpp"

namespace cubist::python {
namespace {

using namespace nb::literals;
using Triple = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

Extent extent_of(const Triple& sizes) { return std::make_from_tuple<Extent>(sizes); }
Triple sizes_of(Extent extent) { return {extent.x, extent.y, extent.z}; }

struct IndirectCubes {
  Array cubes;
  Triple units;
};

/// One call of a kernel. It may be submitted again, once the recording has found what is written.
class Call {
 public:
  Call(std::shared_ptr<Signature> signature, nb::handle arguments, nb::object record)
      : signature_(std::move(signature)),
        values_(Parameters::gather(*signature_, arguments, arrays_)),
        record_(std::move(record)) {}

  void launch(const Place& place, const std::variant<Grid, IndirectCubes>& grid, bool is_checked) {
    const std::vector<bool> written = signature_->written;  // while the GIL guards it
    Callback::unlocked([&] {
      const Parameters parameters = prepare(place, written);
      const StopOnCtrlC stoppable(arrays_.stream());
      if (const auto* indirect = std::get_if<IndirectCubes>(&grid)) {
        const IndirectGrid from_buffer{indirect->cubes.tensor.buffer().as<std::uint32_t>(),
                                       extent_of(indirect->units)};
        submit(detail::Launch(arrays_.stream(), from_buffer), parameters, is_checked);
      } else {
        submit(detail::Launch(arrays_.stream(), std::get<Grid>(grid)), parameters, is_checked);
      }
      arrays_.finish();
    });
    arrays_.announce_writes();
  }

  CompiledKernel compile(const Target& target, const Triple& units, bool is_checked) {
    const std::vector<bool> written = signature_->written;
    CompiledKernel result;
    Callback::unlocked([&] {
      const Parameters parameters = prepare(std::nullopt, written);
      submit(detail::Launch(target, {.units = extent_of(units)}, result), parameters, is_checked);
    });
    return result;
  }

 private:
  Parameters prepare(const Place& place, const std::vector<bool>& written) {
    arrays_.bring(place);
    std::vector<AnyTensor> tensors;
    tensors.reserve(arrays_.size());
    for (std::size_t k = 0; k < written.size(); ++k) {
      if (!signature_->leaves[k].is_array()) continue;
      if (written[k]) arrays_.will_write(tensors.size());
      tensors.push_back(arrays_[tensors.size()].tensor);
    }
    return {signature_, written, values_, tensors};
  }

  void submit(detail::Launch launch, const Parameters& parameters, bool is_checked) const {
    detail::CollectArguments collect{launch};
    parameters.collect(collect);
    const auto run = [&] {
      Parameters own = parameters;
      detail::begin_run();
      detail::BindParameters bind;
      own.bind(bind);
      record_.run([&](const nb::object& record) { record(own.objects(), own.written()); });
    };
    launch.submit({&signature_->identity, "", signature_->name, is_checked,
                   [](const void* function) { (*static_cast<const decltype(run)*>(function))(); },
                   &run});
  }

  std::shared_ptr<Signature> signature_;
  Arrays arrays_;
  std::vector<HostValue> values_;
  Callback record_;
};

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
             new (self) Signature{std::move(name), std::move(leaves), std::vector<bool>(count)};
           })
      .def("mark_written", [](Signature& self, std::size_t leaf) { self.written.at(leaf) = true; });

  nb::class_<PythonFunction>(module, "Function")
      .def("__init__", [](PythonFunction* self, const std::shared_ptr<Signature>& signature,
                          const nb::list& arguments, nb::callable record) {
        Arrays arrays;
        const auto values = Parameters::gather(*signature, arguments, arrays);
        if (arrays.size() != 0) arrays.bring(std::nullopt, true);
        std::vector<AnyTensor> tensors;
        for (std::size_t k = 0; k < arrays.size(); ++k) tensors.push_back(arrays[k].tensor);
        new (self)
            PythonFunction(std::move(record), {signature, signature->written, values, tensors});
      });
}

}  // namespace

void bind_launch(nb::module_& module) {
  bind_signatures(module);
  nb::class_<Grid>(module, "Grid")
      .def("__init__",
           [](Grid* self, const Triple& cubes, const Triple& units) {
             new (self) Grid{extent_of(cubes), extent_of(units)};
           })
      .def_prop_ro("cubes", [](const Grid& self) { return sizes_of(self.cubes); })
      .def_prop_ro("units", [](const Grid& self) { return sizes_of(self.units); });
  module.def(
      "cover", [](std::int64_t units) { return cover(units); }, "units"_a,
      "A grid of at least so many units, in cubes that suit every device.");
  module.def(
      "cover", [](std::int64_t x, std::int64_t y) { return cover(x, y); }, "width"_a, "height"_a);
  module.def(
      "cover", [](std::int64_t x, std::int64_t y, std::int64_t z) { return cover(x, y, z); },
      "width"_a, "height"_a, "depth"_a);
  nb::class_<IndirectCubes>(module, "IndirectGrid").def(nb::init<Array, Triple>());

  module.def(
      "launch",
      [](std::shared_ptr<Signature> signature, nb::handle arguments, nb::callable record,
         const Place& place, const std::variant<Grid, IndirectCubes>& grid, bool is_checked) {
        Call(std::move(signature), arguments, std::move(record)).launch(place, grid, is_checked);
      },
      "signature"_a, "arguments"_a, "record"_a, "place"_a.none(), "grid"_a, "is_checked"_a);

  nb::class_<CompiledKernel>(module, "CompiledKernel")
      .def_ro("name", &CompiledKernel::name)
      .def_ro("entry", &CompiledKernel::entry)
      .def_ro("text", &CompiledKernel::text, "PTX or WGSL.")
      .def_ro("words", &CompiledKernel::words, "SPIR-V.")
      .def("json", &CompiledKernel::json, "How to bind and launch it.");
  module.def("compile",
             [](std::shared_ptr<Signature> signature, nb::handle arguments, nb::callable record,
                const Target& target, const Triple& units, bool is_checked) {
               return Call(std::move(signature), arguments, std::move(record))
                   .compile(target, units, is_checked);
             });
}

}  // namespace cubist::python
