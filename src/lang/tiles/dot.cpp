// Checks a product, and chooses its lowering.

#include "lang/tiles/dot.hpp"

namespace cubist {
namespace {

using namespace tiles;

bool is_fp8(Type type) { return type.is_float() && type.bytes() == 1; }

Type sum_type_of(Type operand) {
  return operand == type_of<F64> ? operand : operand.is_float() ? type_of<F32> : type_of<I32>;
}

/// What is wrong with the operands; empty if nothing is.
std::string error_in(const Data& a, const Data& b, const Tiling& tiling) {
  if (!is_operand(a.type) || a.type == type_of<Tf32> ||
      (a.type != b.type && !(is_fp8(a.type) && is_fp8(b.type))))
    return "both must hold F64, F32, F16, BF16, I8 or U8, or hold 8-bit floats";
  if (a.size.columns != b.size.rows)
    return "the first must have as many columns as the second has rows";
  if (a.size.rows % tiling.rows != 0)
    return "the rows of the first must be a multiple of the tiling's " +
           std::to_string(tiling.rows);
  if (a.size.columns % least_depth(a.type) != 0)
    return "the columns of the first must be a multiple of " + std::to_string(least_depth(a.type));
  return b.size.columns % 16 == 0 ? "" : "the columns of the second must be a multiple of 16";
}

bool require_operands(const Data& a, const Data& b, const Tiling& tiling, Location where) {
  const std::string error = error_in(a, b, tiling);
  if (!error.empty())
    detail::reject(where, "cannot multiply tiles of " + a.describe() + " and " + b.describe() +
                              "\n  " + error);
  return error.empty();
}

bool suits_matrix_units(const Product& product) {
  const Type operand{product.cube.tiling.operand};
  if (is_fp8(operand)) return is_fp8(product.a.type);
  return operand != type_of<F32> && operand != type_of<F64> &&
         Array::held_type(product.cube, product.a.type) == operand;
}

void multiply(const Product& product) {
  const TileMethod method = product.cube.tiling.method;
  constexpr int widest_wgmma = 256;
  if (method == TileMethod::loops) return multiply_in_loops(product);
  if (method == TileMethod::planes && suits_matrix_units(product))
    return multiply_by_planes(product);
  if (method == TileMethod::warpgroups && suits_matrix_units(product) &&
      product.b.size.columns <= widest_wgmma)
    return multiply_by_warpgroups(product);
  multiply_in_registers(product);
}

}  // namespace

void multiply_accumulate(Tile& sums, const Tile& a, const Tile& b, Location where) {
  Cube& cube = Cube::at(where);
  Data& result = data_of(sums);
  if (!require_operands(data_of(a), data_of(b), cube.tiling, where)) return;
  const Data expected{sum_type_of(a.element_type()), {a.size().rows, b.size().columns}};
  if (result.type != expected.type || result.size != expected.size) {
    detail::reject(where, "the product of " + data_of(a).describe() + " and " +
                              data_of(b).describe() + " is " + expected.describe() +
                              ", but its sums are " + result.describe());
    return;
  }
  if (result.is_view || (result.array && cube.has_registers()) || &sums == &a || &sums == &b) {
    sums += dot(a, b, where);
    return;
  }
  multiply({cube, data_of(a), data_of(b), result, false});
}

Tile dot(const Tile& a, const Tile& b, Location where) {
  Cube& cube = Cube::at(where);
  if (!require_operands(data_of(a), data_of(b), cube.tiling, where))
    return detail::TileAccess::wrap(Data::harmless());
  const Type type = sum_type_of(a.element_type());
  const TileSize size{a.size().rows, b.size().columns};
  Data sums = cube.has_registers()
                  ? Data::computed(size, [&](const Place&) { return zero_of(type); })
                  : Data{type, size, {}, Array(cube, type, size, false)};
  multiply({cube, data_of(a), data_of(b), sums, true});
  return detail::TileAccess::wrap(std::move(sums));
}

}  // namespace cubist
