// The kernel library: its host calls by name, and its building blocks for kernels.

#include "library/families.hpp"
#include "parts.hpp"

namespace cubist::python {

void bind_library(nb::module_& module) {
  Library library;
  add_attention(library);
  add_images(module, library);
  add_indexing(module, library);
  add_maps(library);
  add_matmul(library);
  add_quantization(module, library);
  add_random(module, library);
  add_rows(module, library);
  add_transforms(module, library);
  module.def(
      "call_library",
      [library = std::move(library)](const std::string& name, std::optional<Stream> stream,
                                     nb::dict arguments) {
        return library.at(name)({name, std::move(stream), std::move(arguments)});
      },
      nb::arg("name"), nb::arg("stream").none(), nb::arg("arguments"),
      nb::sig("def call_library(name: str, stream: Stream | None, "
              "arguments: dict[str, typing.Any]) -> typing.Any"));
  bind_cube_collectives(module);
}

}  // namespace cubist::python
