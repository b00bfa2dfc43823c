// Elementwise kernels and copies.

#include "cubist/kernels/map.hpp"
#include "library/families.hpp"

namespace cubist::python {

void add_maps(Library& library) {
  library["map"] = [](const Arguments& given) {
    return given.run(kernels::map_list, given.get<std::vector<AnyTensor>>("inputs"),
                     given.tensor("out"),
                     given.get<Function<Number(const std::vector<Number>&)>>("function"));
  };
  library["copy"] = [](const Arguments& given) {
    return given.run(kernels::copy, given.tensor("input"), given.tensor("out"));
  };
  library["fill"] = [](const Arguments& given) {
    return given.run(kernels::fill, given.tensor("out"), given.get<Number>("value"));
  };
  library["permute"] = [](const Arguments& given) {
    return given.run(kernels::permute, given.tensor("input"), given.get<std::vector<int>>("order"));
  };
}

}  // namespace cubist::python
