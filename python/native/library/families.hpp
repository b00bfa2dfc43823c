#pragma once

// The families of the kernel library. Each adds its host calls, and binds the types that they take.

#include <map>
#include <string>

#include "cubist/kernels/quantize.hpp"
#include "library/arguments.hpp"

namespace cubist::python {

using Library = std::map<std::string, nb::object (*)(const Arguments&)>;

void add_attention(Library& library);
void add_images(nb::module_& module, Library& library);
void add_indexing(nb::module_& module, Library& library);
void add_maps(Library& library);
void add_matmul(Library& library);
void add_quantization(nb::module_& module, Library& library);
void add_random(nb::module_& module, Library& library);
void add_rows(nb::module_& module, Library& library);
void add_transforms(nb::module_& module, Library& library);

void bind_cube_collectives(nb::module_& module);

/// From the arguments `name.codes`, `name.scales` and so on.
kernels::QuantizedTensor quantized_tensor(const Arguments& given, const std::string& name);

}  // namespace cubist::python
