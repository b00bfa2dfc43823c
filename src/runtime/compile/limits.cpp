#include "runtime/compile/limits.hpp"

#include <initializer_list>
#include <limits>
#include <utility>

#include "cubist/error.hpp"
#include "trace/record/log.hpp"

namespace cubist::runtime {
namespace {

std::string to_string(Extent extent) {
  return "{" + std::to_string(extent.x) + ", " + std::to_string(extent.y) + ", " +
         std::to_string(extent.z) + "}";
}

std::uint64_t saturating_product(std::initializer_list<std::uint64_t> factors) {
  std::uint64_t product = 1;
  for (const std::uint64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product))
      product = std::numeric_limits<std::uint64_t>::max();
  }
  return product;
}

}  // namespace

std::uint64_t count_units(const Grid& grid, const Target& target, const std::string& who,
                          bool splits_cubes) {
  const std::uint64_t per_cube = saturating_product({grid.units.x, grid.units.y, grid.units.z});
  if (std::cmp_greater(per_cube, target.max_units) &&
      !(splits_cubes && per_cube == cover(1).units.x)) {
    throw Error(ErrorKind::limit_exceeded, "a cube of " + to_string(grid.units) + " has " +
                                               std::to_string(per_cube) + " units, and " + who +
                                               " allows " + std::to_string(target.max_units));
  }
  const std::uint64_t total =
      saturating_product({grid.cubes.x, grid.cubes.y, grid.cubes.z, per_cube});
  if (total > std::numeric_limits<std::int64_t>::max()) {
    throw Error(ErrorKind::limit_exceeded,
                "a grid of " + to_string(grid.cubes) + " cubes has 2^63 units or more");
  }
  return total;
}

void require_room_for_arguments(const trace::Record& record, const Target& target,
                                const std::string& who) {
  const trace::Signature& signature = record.signature;
  const bool logs = trace::log::may_be_used_by(record);
  const std::size_t words = (2 * signature.buffers.size()) + signature.scalars.size() +
                            (logs ? trace::log::argument_words : 0);
  if (words <= target.max_argument_words) return;
  throw Error(ErrorKind::limit_exceeded,
              signature.name + " has " + std::to_string(words) +
                  " words of arguments (two for a buffer, one for a scalar" +
                  (logs ? ", three for print, assertions and reports" : "") + "), and " + who +
                  " allows " + std::to_string(target.max_argument_words));
}

}  // namespace cubist::runtime
