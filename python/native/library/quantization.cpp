// Quantised tensors.

#include "cubist/kernels/quantize.hpp"
#include "library/families.hpp"

namespace cubist::python {
namespace {

kernels::Quantization quantization(const Arguments& given) {
  kernels::Quantization options;
  given.read("storage", options.storage);
  given.read("block", options.block);
  given.read("scale_type", options.scale_type);
  return options;
}

kernels::QuantizeOptions quantize_options(const Arguments& given) {
  kernels::QuantizeOptions options;
  given.read("keeps_scales", options.keeps_scales);
  return options;
}

/// The codes, the scales and perhaps the zero points.
std::vector<Array> allocate_parts(const Stream& stream, const Dimensions& shape,
                                  const kernels::Quantization& quantization) {
  const auto tensor = kernels::QuantizedTensor::empty(stream, shape, quantization);
  std::vector<Array> parts{{tensor.codes()}, {tensor.scales()}};
  if (const auto& zero_points = tensor.zero_points()) parts.push_back({*zero_points});
  return parts;
}

void bind_view(nb::module_& module) {
  using kernels::QuantizedView;
  using Givens = std::vector<Given>;
  nb::class_<QuantizedView>(module, "QuantizedView")
      .def("shape", traced([](const QuantizedView& self) { return snapshots_of(self.shape()); }))
      .def("value", traced([](const QuantizedView& self, const Givens& at) {
             return snapshot_of(self[coordinates_of(at, here())]);
           }))
      .def("run", traced([](const QuantizedView& self, const Givens& at, int count) {
             return snapshot_of(self.run(coordinates_of(at, here()), count));
           }))
      .def("scale", traced([](const QuantizedView& self, const Givens& at) {
             return snapshot_of(self.scale(coordinates_of(at, here())));
           }))
      .def("zero_point", traced([](const QuantizedView& self, const Givens& at) {
             return snapshot_of(self.zero_point(coordinates_of(at, here())));
           }));
}

}  // namespace

kernels::QuantizedTensor quantized_tensor(const Arguments& given, const std::string& name) {
  std::optional<AnyTensor> zero_points;
  given.read(name + ".zero_points", zero_points);
  const kernels::QuantizedTensor tensor(
      given.get<kernels::Storage>(name + ".storage"), given.get<Dimensions>(name + ".stored_shape"),
      given.tensor(name + ".codes"), given.tensor(name + ".scales"),
      given.get<Dimensions>(name + ".block"), zero_points);
  return given.get<bool>(name + ".is_transposed") ? tensor.transposed() : tensor;
}

void add_quantization(nb::module_& module, Library& library) {
  nb::enum_<kernels::Storage>(module, "Storage")
      .value("i8", kernels::Storage::i8)
      .value("u8", kernels::Storage::u8)
      .value("i4", kernels::Storage::i4)
      .value("u4", kernels::Storage::u4)
      .value("i2", kernels::Storage::i2)
      .value("u2", kernels::Storage::u2)
      .value("e4m3", kernels::Storage::e4m3)
      .value("e5m2", kernels::Storage::e5m2)
      .value("e2m3", kernels::Storage::e2m3)
      .value("e3m2", kernels::Storage::e3m2)
      .value("e2m1", kernels::Storage::e2m1)
      .value("ue8m0", kernels::Storage::ue8m0);
  bind_view(module);
  library["QuantizedTensor.empty"] = [](const Arguments& given) {
    return given.run(allocate_parts, given.get<Dimensions>("shape"), quantization(given));
  };
  library["quantize"] = [](const Arguments& given) {
    return given.run(kernels::quantize, given.tensor("input"), quantized_tensor(given, "out"),
                     quantize_options(given));
  };
  library["dequantize"] = [](const Arguments& given) {
    return given.run(kernels::dequantize, quantized_tensor(given, "input"), given.tensor("out"));
  };
  library["bits_of"] = [](const Arguments& given) {
    return nb::cast(kernels::bits_of(given.get<kernels::Storage>("storage")));
  };
  library["decode"] = [](const Arguments& given) {
    const auto code = Access::wrap<U32>(given.get<Handle>("code"));
    return nb::cast(snapshot_of(kernels::decode(given.get<kernels::Storage>("storage"), code)));
  };
  library["encode"] = [](const Arguments& given) {
    const auto value = Access::wrap<F32>(given.get<Handle>("value"));
    return nb::cast(snapshot_of(kernels::encode(given.get<kernels::Storage>("storage"), value)));
  };
}

}  // namespace cubist::python
