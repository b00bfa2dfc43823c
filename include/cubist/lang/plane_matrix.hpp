#pragma once

/// @file
/// Tensor cores: small matrices that the units of a plane hold together. They are `mma.sync`
/// fragments on `cuda`, cooperative matrices on `vulkan`, and emulated elsewhere.

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/view.hpp"
#include "cubist/target.hpp"

namespace cubist {
namespace lang {
struct Fragments;
}

/// The place of a matrix in `accumulator += left * right`.
enum class MatrixUse {
  left,        ///< The A operand, M by K: `wmma::matrix_a`.
  right,       ///< The B operand, K by N: `wmma::matrix_b`.
  accumulator  ///< C and D, M by N.
};

/// How a matrix lies in memory.
enum class MatrixOrder {
  row_major,    ///< Each row is contiguous.
  column_major  ///< Each column is contiguous.
};

/// Whether the target has tensor-core instructions for this element. If not, they are emulated with
/// shuffles, which is slow.
CUBIST_API bool has_matrix_products(const Target& target, Type element);

namespace detail {

class CUBIST_API AnyMatrix {
 public:
  AnyMatrix(Type type, MatrixUse use, int rows, int columns, Location where);
  AnyMatrix(const AnyMatrix& other);
  /// Assigns to the elements, so it works under device control.
  AnyMatrix& operator=(const AnyMatrix& other);
  ~AnyMatrix();

  /// The scalar type, as a host value.
  [[nodiscard]] Type element_type() const;
  /// Which operand of a product it is.
  [[nodiscard]] MatrixUse use() const;
  /// @{
  /// The shape of the whole matrix.
  [[nodiscard]] int rows() const;
  [[nodiscard]] int columns() const;
  /// @}

  /// How many elements each unit holds. Which they are depends on the target, and on RDNA 3 two
  /// units hold each element of an operand.
  [[nodiscard]] int size() const;
  /// @{
  /// Where this unit's element is in the matrix.
  [[nodiscard]] Index row(int element, Location where = Location::current()) const;
  [[nodiscard]] Index column(int element, Location where = Location::current()) const;
  /// @}

  /// @{
  /// For an accumulator: how many values `row_max` and `row_sum` give, and which of them belongs to
  /// an element. Accumulators with as many rows agree on both.
  [[nodiscard]] int held_rows() const;
  [[nodiscard]] int held_row(int element, Location where = Location::current()) const;
  /// @}

 private:
  friend struct MatrixAccess;
  explicit AnyMatrix(lang::Fragments tiles);

  std::unique_ptr<lang::Fragments> tiles_;
};

/// What `PlaneMatrix<T>` does, without its types.
struct CUBIST_API MatrixAccess {
  static Handle element(const AnyMatrix& matrix, int element, Location where);
  static std::vector<std::pair<Index, Index>> positions(const AnyMatrix& matrix, Location where);
  static void fill(AnyMatrix& matrix, const Operand& value);
  static void load(AnyMatrix& matrix, Handle memory, const Subscript& stride, MatrixOrder order);
  static void store(const AnyMatrix& matrix, Handle memory, const Subscript& stride,
                    MatrixOrder order);
  static void multiply_accumulate(AnyMatrix& accumulator, const AnyMatrix& left,
                                  const AnyMatrix& right, Location where);
  static AnyMatrix cast(const AnyMatrix& matrix, Type type, MatrixUse use, Location where);
  static std::vector<Handle> reduce_rows(const AnyMatrix& matrix, Op op, Location where);
};

}  // namespace detail

/// A matrix whose elements are spread over the units of a plane, like `wmma::fragment`. Its extents
/// are multiples of 16, up to 512; with elements of 8 bits, K is a multiple of 32. It may be
/// copied, and assigned under `if_`.
///
/// Every unit of the plane must reach each operation that involves other units' elements or a
/// position, with the same memory and stride. The cube must consist of whole planes.
template <DeviceScalar T>
class PlaneMatrix : public detail::AnyMatrix {
  using Access = detail::MatrixAccess;

 public:
  /// Zeros. A type chosen at launch is passed first.
  PlaneMatrix(MatrixUse use, int rows, int columns, Location where = Location::current())
    requires FixedType<T>
      : AnyMatrix(type_of<T>, use, rows, columns, where) {}
  PlaneMatrix(Type type, MatrixUse use, int rows, int columns, Location where = Location::current())
    requires(!FixedType<T>)
      : AnyMatrix(detail::complete<T>(type, where), use, rows, columns, where) {}
  PlaneMatrix(detail::Access /*key*/, const AnyMatrix& matrix) : AnyMatrix(matrix) {}

  /// `wmma::fill_fragment`: sets every element.
  void fill(detail::In<T> value) { Access::fill(*this, value); }

  /// @{
  /// `wmma::load_matrix_sync` and `store_matrix_sync`, with `ldmatrix` where it applies. The matrix
  /// is at the start of `memory`, with `stride` elements from one row, or column, to the next. It
  /// is fastest if each starts at a multiple of 16 bytes, which an unchecked launch promises.
  void load(const Slice<const T>& memory, detail::Subscript stride,
            MatrixOrder order = MatrixOrder::row_major) {
    Access::load(*this, detail::Access::handle(memory), stride, order);
  }
  void store(const Slice<T>& memory, detail::Subscript stride,
             MatrixOrder order = MatrixOrder::row_major) const {
    Access::store(*this, detail::Access::handle(memory), stride, order);
  }
  /// @}

  /// @{
  /// Element by element, through any layout of two axes. The matrix may hang over its edges.
  void load(const View<const T>& view, Location where = Location::current()) {
    for_each([&](T& x, const Index& i, const Index& j) { x = view[{{i, j}, where}]; }, where);
  }
  void store(const View<T>& view, Location where = Location::current()) const {
    for_each([&](const T& x, const Index& i, const Index& j) { view[{{i, j}, where}] = x; }, where);
  }
  /// @}

  /// One of this unit's `size()` elements.
  T& operator[](int element) { return at(element, {}); }
  const T& operator[](int element) const { return at(element, {}); }

  /// Calls `visit(element, row, column)` for each of this unit's elements, in their order.
  template <class Visit>
  void for_each(const Visit& visit, Location where = Location::current()) {
    int element = 0;
    for (const auto& [i, j] : Access::positions(*this, where)) visit(at(element++, where), i, j);
  }
  template <class Visit>
  void for_each(const Visit& visit, Location where = Location::current()) const {
    int element = 0;
    for (const auto& [i, j] : Access::positions(*this, where))
      visit(std::as_const(at(element++, where)), i, j);
  }

 private:
  [[nodiscard]] T& at(int element, Location where) const {
    return detail::Access::reference<T>(Access::element(*this, element, where), where);
  }
};

/// `mma.sync`: `accumulator += left * right`. Both operands are `F16`, `BF16`, `Tf32`, `F32` or of
/// the two 8-bit floats, with an accumulator of `F32`; or both are `I8` or `U8`, with one of `I32`.
/// Products are exact but for those of `F32`. The order and the rounding of the accumulation depend
/// on the target.
template <class Sum, class Left, class Right>
void multiply_accumulate(PlaneMatrix<Sum>& accumulator, const PlaneMatrix<Left>& left,
                         const PlaneMatrix<Right>& right, Location where = Location::current()) {
  detail::MatrixAccess::multiply_accumulate(accumulator, left, right, where);
}

/// Converts each element, and perhaps gives the matrix another use, as when an accumulator becomes
/// the next product's A operand. Where the two fragment layouts differ, that takes 1 KB of shared
/// memory for each plane.
template <FixedType To, class From>
PlaneMatrix<To> cast(const PlaneMatrix<From>& matrix, MatrixUse use,
                     Location where = Location::current()) {
  return {{}, detail::MatrixAccess::cast(matrix, type_of<To>, use, where)};
}
template <FixedType To, class From>
PlaneMatrix<To> cast(const PlaneMatrix<From>& matrix, Location where = Location::current()) {
  return cast<To>(matrix, matrix.use(), where);
}
template <class From>
PlaneMatrix<Number> cast(Type type, const PlaneMatrix<From>& matrix, MatrixUse use,
                         Location where = Location::current()) {
  return {{}, detail::MatrixAccess::cast(matrix, type.lane(), use, where)};
}
template <class From>
PlaneMatrix<Number> cast(Type type, const PlaneMatrix<From>& matrix,
                         Location where = Location::current()) {
  return cast(type, matrix, matrix.use(), where);
}

namespace detail {

template <class T>
std::vector<T> reduce_rows(const PlaneMatrix<T>& accumulator, Op op, Location where) {
  const std::vector<Handle> handles = MatrixAccess::reduce_rows(accumulator, op, where);
  std::vector<T> totals;
  totals.reserve(handles.size());
  for (const Handle total : handles) totals.push_back(Access::wrap<T>(total));
  return totals;
}

}  // namespace detail

/// For each row of which this unit holds a part, the greatest element of the whole row, as online
/// softmax needs it. That of `accumulator[k]` is at `accumulator.held_row(k)`.
template <class T>
std::vector<T> row_max(const PlaneMatrix<T>& accumulator, Location where = Location::current()) {
  return detail::reduce_rows(accumulator, detail::Op::max, where);
}
/// The sum of each such row, in the order of `row_max`.
template <class T>
std::vector<T> row_sum(const PlaneMatrix<T>& accumulator, Location where = Location::current()) {
  return detail::reduce_rows(accumulator, detail::Op::add, where);
}

}  // namespace cubist
