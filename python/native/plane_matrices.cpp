// Matrices that the units of a plane hold together.

#include "parts.hpp"
#include "tracing.hpp"

namespace cubist::python {
namespace {

using Matrix = PlaneMatrix<Number>;
using detail::MatrixAccess;

View<Number> scalars_of(const View<AnyValue>& view) {
  return {Access::wrap<Slice<Number>>(handle_of(view.data())), view.layout()};
}

}  // namespace

void bind_plane_matrices(nb::module_& module) {
  nb::enum_<MatrixUse>(module, "MatrixUse")
      .value("left", MatrixUse::left)
      .value("right", MatrixUse::right)
      .value("accumulator", MatrixUse::accumulator);
  nb::enum_<MatrixOrder>(module, "MatrixOrder")
      .value("row_major", MatrixOrder::row_major)
      .value("column_major", MatrixOrder::column_major);
  module.def("has_matrix_products", has_matrix_products);

  nb::class_<Matrix>(module, "PlaneMatrix")
      .def_static("zeros", traced([](Type type, MatrixUse use, int rows, int columns) {
                    return Matrix(type, use, rows, columns, here());
                  }))
      .def("copy", traced([](const Matrix& self) { return self; }))
      .def("assign", traced([](Matrix& self, const Matrix& other) { self = other; }))
      .def("element_type", [](const Matrix& self) { return self.element_type(); })
      .def("use", [](const Matrix& self) { return self.use(); })
      .def("rows", [](const Matrix& self) { return self.rows(); })
      .def("columns", [](const Matrix& self) { return self.columns(); })
      .def("size", [](const Matrix& self) { return self.size(); })
      .def("held_rows", traced([](const Matrix& self) { return self.held_rows(); }))
      .def("held_row",
           traced([](const Matrix& self, int element) { return self.held_row(element, here()); }))
      .def("row", traced([](const Matrix& self, int element) {
             return handle_of(self.row(element, here()));
           }))
      .def("column", traced([](const Matrix& self, int element) {
             return handle_of(self.column(element, here()));
           }))
      .def("positions", traced([](const Matrix& self) {
             std::vector<std::pair<Handle, Handle>> positions;
             for (const auto& [row, column] : MatrixAccess::positions(self, here()))
               positions.emplace_back(handle_of(row), handle_of(column));
             return positions;
           }))
      .def("element", traced([](const Matrix& self, int element) {
             return MatrixAccess::element(self, element, here());
           }))
      .def("fill", traced([](Matrix& self, const Given& value) {
             MatrixAccess::fill(self, operand_of(value, here()));
           }))
      .def("load", traced([](Matrix& self, Handle memory, const Given& stride, MatrixOrder order) {
             MatrixAccess::load(self, memory, subscript_of(stride, here()), order);
           }))
      .def("store",
           traced([](const Matrix& self, Handle memory, const Given& stride, MatrixOrder order) {
             MatrixAccess::store(self, memory, subscript_of(stride, here()), order);
           }))
      .def("load_view", traced([](Matrix& self, const View<AnyValue>& view) {
             self.load(scalars_of(view), here());
           }))
      .def("store_view", traced([](const Matrix& self, const View<AnyValue>& view) {
             self.store(scalars_of(view), here());
           }))
      .def("multiply_accumulate", traced([](Matrix& self, const Matrix& a, const Matrix& b) {
             multiply_accumulate(self, a, b, here());
           }))
      .def("cast", traced([](const Matrix& self, Type type, MatrixUse use) {
             return cast(type, self, use, here());
           }))
      .def("reduce_rows", traced([](const Matrix& self, Op op) {
             return MatrixAccess::reduce_rows(self, op, here());
           }));
}

}  // namespace cubist::python
