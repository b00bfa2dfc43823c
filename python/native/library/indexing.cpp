// Calls whose data choose the positions: gather, scatter, histograms, sorts and compaction.

#include "cubist/kernels/gather.hpp"
#include "cubist/kernels/histogram.hpp"
#include "cubist/kernels/irregular.hpp"
#include "cubist/kernels/sort.hpp"
#include "library/families.hpp"

namespace cubist::python {
namespace {

kernels::GatherOptions gather_options(const Arguments& given) {
  kernels::GatherOptions options;
  given.read("axis", options.axis);
  given.read("out_of_range", options.out_of_range);
  return options;
}

kernels::ScatterOptions scatter_options(const Arguments& given) {
  kernels::ScatterOptions options;
  given.read("axis", options.axis);
  given.read("update", options.update);
  given.read("out_of_range", options.out_of_range);
  return options;
}

kernels::HistogramOptions histogram_options(const Arguments& given) {
  kernels::HistogramOptions options;
  given.read("axis", options.axis);
  if (given.has("low")) options.range = {given.get<double>("low"), given.get<double>("high")};
  return options;
}

kernels::SortOptions sort_options(const Arguments& given) {
  kernels::SortOptions options;
  given.read("axis", options.axis);
  given.read("descending", options.descending);
  given.read("offsets", options.offsets);
  return options;
}

kernels::TopKOptions top_k_options(const Arguments& given) {
  kernels::TopKOptions options;
  given.read("axis", options.axis);
  given.read("largest", options.largest);
  return options;
}

kernels::UniqueOptions unique_options(const Arguments& given) {
  kernels::UniqueOptions options;
  given.read("offsets", options.offsets);
  return options;
}

kernels::SpmvOptions spmv_options(const Arguments& given) {
  kernels::SpmvOptions options;
  given.read("alpha", options.alpha);
  given.read("beta", options.beta);
  return options;
}

void add_sorts(Library& library) {
  library["sort"] = [](const Arguments& given) {
    return given.run(kernels::sort, given.tensor("keys"), given.tensor("out"), sort_options(given));
  };
  library["sort_pairs"] = [](const Arguments& given) {
    return given.run(kernels::sort_pairs, given.tensor("keys"), given.tensor("values"),
                     given.tensor("sorted_keys"), given.tensor("sorted_values"),
                     sort_options(given));
  };
  library["argsort"] = [](const Arguments& given) {
    return given.run(kernels::argsort, given.tensor("keys"), given.tensor("out"),
                     sort_options(given));
  };
  library["top_k"] = [](const Arguments& given) {
    return given.run(kernels::top_k, given.tensor("input"), given.tensor("values"),
                     given.tensor("positions"), top_k_options(given));
  };
}

void add_irregular(Library& library) {
  library["compact"] = [](const Arguments& given) {
    return given.run(kernels::compact, given.tensor("values"), given.tensor("flags"),
                     given.tensor("out"), given.tensor("count"));
  };
  library["nonzero"] = [](const Arguments& given) {
    return given.run(kernels::nonzero, given.tensor("flags"), given.tensor("out"),
                     given.tensor("count"));
  };
  library["unique"] = [](const Arguments& given) {
    return given.run(kernels::unique, given.tensor("keys"), given.tensor("out"),
                     given.tensor("count"), unique_options(given));
  };
  library["spmv"] = [](const Arguments& given) {
    const kernels::CsrMatrix matrix{given.tensor("matrix.row_offsets"),
                                    given.tensor("matrix.columns"), given.tensor("matrix.values")};
    return given.run(kernels::spmv, matrix, given.tensor("x"), given.tensor("y"),
                     spmv_options(given));
  };
}

}  // namespace

void add_indexing(nb::module_& module, Library& library) {
  nb::enum_<kernels::OutOfRange>(module, "OutOfRange")
      .value("error", kernels::OutOfRange::error)
      .value("ignore", kernels::OutOfRange::ignore)
      .value("from_end", kernels::OutOfRange::from_end);
  nb::enum_<kernels::Update>(module, "Update")
      .value("replace", kernels::Update::replace)
      .value("add", kernels::Update::add)
      .value("min", kernels::Update::min)
      .value("max", kernels::Update::max);
  library["gather"] = [](const Arguments& given) {
    return given.run(kernels::gather, given.tensor("input"), given.tensor("indices"),
                     given.tensor("out"), gather_options(given), here());
  };
  library["scatter"] = [](const Arguments& given) {
    return given.run(kernels::scatter, given.tensor("values"), given.tensor("indices"),
                     given.tensor("out"), scatter_options(given), here());
  };
  library["histogram"] = [](const Arguments& given) {
    return given.run(kernels::histogram, given.tensor("input"), given.tensor("counts"),
                     histogram_options(given));
  };
  add_sorts(library);
  add_irregular(library);
}

}  // namespace cubist::python
