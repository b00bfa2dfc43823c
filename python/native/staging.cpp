// Bringing matrices into shared memory by hand, and the blocks of a GEMM that is built on that.

#include "braces.hpp"
#include "cubist/kernels/register_tile.hpp"
#include "parts.hpp"
#include "tracing.hpp"

namespace cubist::python {
namespace {

using namespace nb::literals;
using kernels::RegisterTile;
using kernels::StagedTile;
using kernels::TileStream;
using kernels::TileStreamOptions;

void bind_copies(nb::module_& module) {
  module.def("copy_async", traced([](Handle to, Handle from) {
               detail::copy_async({to, here()}, {from, here()});
             }));
  module.def("commit_copies", traced([] { commit_copies(here()); }),
             "Groups the copies that this unit has started since the last call.");
  module.def("wait_copies", traced([](int pending) { wait_copies(pending, here()); }),
             "pending"_a = 0, "Waits for all of this unit's groups but the latest `pending`.");
}

void bind_shared_tiles(nb::module_& module) {
  nb::class_<SharedTile>(module, "SharedTile")
      .def("shape",
           [](const SharedTile& self) {
             return std::tuple(self.shape().element, self.shape().rows, self.shape().columns);
           })
      .def("bytes", &SharedTile::bytes)
      .def("panel_columns", &SharedTile::panel_columns)
      .def("panel_rows", &SharedTile::panel_rows)
      .def("data", [](const SharedTile& self) { return handle_of(self.data()); })
      .def("rows", traced([](const SharedTile& self, const Given& first, int count) {
             return self.rows(index_of(first, here()), count, here());
           }))
      .def("columns", traced([](const SharedTile& self, const Given& first, int count) {
             return self.columns(index_of(first, here()), count, here());
           }))
      .def("at", traced([](const SharedTile& self, const std::vector<Given>& position, int width) {
             const Coordinates at = coordinates_of(position, here());
             return handle_of(self.at(at.at(0), at.at(1), width, here()));
           }));
  nb::class_<SharedTiles>(module, "SharedTiles")
      .def_static("declare", traced([](int count, Type element, int rows, int columns) {
                    return SharedTiles(count, {element, rows, columns}, here());
                  }))
      .def("tile", traced([](const SharedTiles& self, const Given& index) {
             return self[index_of(index, here())];
           }));
}

TileStream stream_of(Handle data, const std::vector<Given>& start_stride_count_length,
                     const std::optional<nb::callable>& locate, const TileStreamOptions& options) {
  const Coordinates at = coordinates_of(start_stride_count_length, here());
  kernels::Lines lines{Access::wrap<Slice<const Number>>(data), at.at(0), at.at(1), at.at(2),
                       at.at(3)};
  if (locate) {
    lines.locate = [function = *locate](const Index& line) {
      return index_of(nb::cast<Given>(function(handle_of(line))), here());
    };
  }
  return {lines, options, here()};
}

void run_pipeline(const std::vector<TileStream*>& streams, const Given& steps,
                  const nb::callable& work) {
  using Reference = std::reference_wrapper<TileStream>;
  std::vector<Reference> all;
  all.reserve(streams.size());
  for (TileStream* stream : streams) all.emplace_back(*stream);
  const auto pipeline = with_braces<8, Reference>(
      all, [](std::initializer_list<Reference> list) { return kernels::TilePipeline(list); });
  pipeline.run(
      index_of(steps, here()),
      [&](const Index& step, const Index& stage) { work(handle_of(step), handle_of(stage)); },
      here());
}

void bind_streams(nb::module_& module) {
  nb::class_<TileStreamOptions>(module, "TileStreamOptions")
      .def(nb::init<int, int, bool, int, std::optional<Type>, int>(), "lines"_a, "length"_a,
           "along_lines"_a, "stages"_a, "held"_a.none(), "padding_period"_a);
  nb::class_<StagedTile>(module, "StagedTile")
      .def("stride", &StagedTile::stride)
      .def("data", [](const StagedTile& self) { return handle_of(self.data); })
      .def("from_", traced([](const StagedTile& self, const std::vector<Given>& line_and_place) {
             const Coordinates at = coordinates_of(line_and_place, here());
             return handle_of(self.from(at.at(0), at.at(1)));
           }));
  nb::class_<TileStream>(module, "TileStream")
      .def_static("declare", traced_pointer(stream_of), "data"_a, "extents"_a, "locate"_a.none(),
                  "options"_a)
      .def("tile", traced([](const TileStream& self, const Given& stage) {
             return self.tile(index_of(stage, here()));
           }));
  module.def("run_pipeline", traced_pointer(run_pipeline));
}

void bind_register_tiles(nb::module_& module) {
  using Factor = std::pair<StagedTile, bool>;
  nb::class_<RegisterTile>(module, "RegisterTile")
      .def_static("zeros",
                  traced([](Type type, int rows, int columns, int rows_each, int columns_each) {
                    return RegisterTile(type, {rows, columns, rows_each, columns_each}, here());
                  }))
      .def("accumulate",
           traced([](RegisterTile& self, const Factor& a, const Factor& b, const Given& first) {
             self.accumulate({a.first, a.second}, {b.first, b.second}, index_of(first, here()));
           }))
      .def("places",
           [](const RegisterTile& self) {
             std::vector<Handle> places;
             for (const AnyValue& each : self.vectors()) places.push_back(handle_of(each));
             return places;
           })
      .def("row", traced([](const RegisterTile& self, const Given& vector) {
             return handle_of(self.row(index_of(vector, here())));
           }))
      .def("column", traced([](const RegisterTile& self, const Given& vector) {
             return handle_of(self.column(index_of(vector, here())));
           }));
}

}  // namespace

void bind_staging(nb::module_& module) {
  bind_copies(module);
  bind_shared_tiles(module);
  bind_streams(module);
  bind_register_tiles(module);
}

}  // namespace cubist::python
