// The configurations that the tile layer offers.

#include <algorithm>
#include <array>

#include "cubist/error.hpp"
#include "lang/tiles/words.hpp"

namespace cubist {
namespace {

using enum TileMethod;

struct Row {
  TileMethod method;
  int rows;
  int columns;
  int units;
  int stages;
  int depth_bytes = 0;  ///< As held in shared memory.
  bool loads_to_shared = false;
};

// clang-format off
constexpr std::array for_products{
    Row{warpgroups, 128, 256, 256, 4, 128},
    Row{warpgroups, 256, 128, 256, 4, 128},
    Row{warpgroups, 128, 128, 256, 3, 128},
    Row{warpgroups, 64, 64, 128, 4, 128},
    Row{planes, 128, 128, 128, 3, 128},
    Row{planes, 256, 128, 256, 3, 128},
    Row{planes, 128, 128, 128, 4, 64},
    Row{planes, 64, 64, 128, 3, 128},
    Row{planes, 32, 32, 64, 2, 64},
    Row{planes, 32, 16, 16, 2, 64},
    Row{planes, 16, 16, 4, 2, 64},
    Row{registers, 128, 64, 128, 2, 64},
    Row{registers, 128, 128, 256, 2, 64},
    Row{registers, 64, 64, 128, 2, 64},
    Row{registers, 32, 32, 32, 2, 64},
    Row{loops, 192, 256, 16, 1, 512},
    Row{loops, 256, 256, 16, 1, 512},
    Row{loops, 192, 128, 16, 1, 512},
    Row{loops, 96, 128, 16, 1, 512},
    Row{loops, 64, 64, 16, 1, 512},
    Row{loops, 32, 32, 16, 1, 128},
};

constexpr std::array for_resident_sums{
    Row{registers, 128, 64, 256, 1, 64},
    Row{registers, 64, 64, 128, 1, 64},
    Row{registers, 64, 32, 128, 1, 64},
    Row{loops, 96, 64, 16, 1, 64},
};

constexpr std::array for_resident_operands{
    Row{warpgroups, 128, 128, 256, 3},
    Row{warpgroups, 192, 64, 384, 4},
    Row{warpgroups, 64, 64, 128, 3},
    Row{planes, 128, 64, 128, 2},
    Row{planes, 128, 64, 128, 2, 0, true},
    Row{planes, 128, 64, 256, 2},
    Row{planes, 64, 64, 128, 2},
    Row{planes, 256, 64, 256, 2, 0, true},
    Row{planes, 64, 32, 128, 2},
    Row{planes, 32, 16, 64, 2},
    Row{planes, 32, 16, 16, 2},
    Row{planes, 16, 16, 4, 2},
    Row{registers, 128, 64, 256, 2, 0, true},
    Row{registers, 128, 64, 256, 2},
    Row{registers, 64, 32, 128, 2},
    Row{registers, 16, 16, 32, 2},
    Row{registers, 32, 16, 32, 2},
    Row{loops, 192, 128, 16, 1},
    Row{loops, 96, 128, 16, 1},
    Row{loops, 96, 64, 16, 1},
    Row{loops, 32, 32, 16, 1},
};

constexpr std::array for_two_resident_operands{
    Row{warpgroups, 128, 128, 256, 2, 0, true},
    Row{warpgroups, 128, 64, 256, 4, 0, true},
    Row{warpgroups, 64, 64, 128, 2, 0, true},
    Row{warpgroups, 64, 32, 128, 2, 0, true},
    Row{planes, 64, 64, 128, 2, 0, true},
    Row{planes, 64, 32, 128, 2, 0, true},
    Row{planes, 64, 32, 128, 2},
    Row{planes, 32, 16, 16, 2},
    Row{planes, 16, 16, 4, 2},
    Row{registers, 64, 32, 128, 2, 0, true},
    Row{registers, 64, 16, 128, 2},
    Row{registers, 16, 16, 32, 2},
    Row{loops, 96, 128, 16, 1},
    Row{loops, 96, 64, 16, 1},
    Row{loops, 32, 32, 16, 1},
};
// clang-format on

int round_up(int number, int multiple) { return (number + multiple - 1) / multiple * multiple; }

TileMethod fastest_method(const Target& target, Type operand) {
  if (target.simd_registers > 0) return loops;
  if (operand == type_of<F32> || operand == type_of<F64>) return registers;
  if (target.supports.warpgroup_products) return warpgroups;
  const bool is_fp8 = operand.is_float() && operand.bytes() == 1;
  const bool has_instructions = has_matrix_products(target, is_fp8 ? type_of<F16> : operand);
  return has_instructions && tiles::FragmentMap::of_accumulators(planes, target) ? planes
                                                                                 : registers;
}

/// The row, with no more stages than fit. Nothing if its tiles are too large for the target.
std::optional<Tiling> fit(const Row& row, const Target& target, Type operand,
                          const TilingOptions& options) {
  const int resident = options.resident_columns;
  const int operands = options.resident_operands;
  const Type held = row.method == loops ? tiles::word_part_for(operand, target) : operand;
  const int bytes = std::max(static_cast<int>(held.bytes()), row.method == registers ? 4 : 1);
  if (bytes == 8 && (row.method == warpgroups || row.method == planes)) return std::nullopt;
  const int depth = round_up(row.depth_bytes != 0 ? row.depth_bytes / bytes : resident,
                             tiles::least_depth(operand));
  Tiling tiling{row.method, operand.element, row.rows,   row.columns,
                depth,      row.units,       row.stages, row.loads_to_shared};
  if (row.method == loops) tiling.units = std::min(row.units, target.plane_size);
  // The weights of attention are a left operand, whose K is these columns.
  if (resident != 0) tiling.columns = round_up(row.columns, tiles::least_depth(operand));
  if (operands == 0) tiling.columns = round_up(row.columns, 2 * depth);
  if (!tiles::error_in(tiling, target).empty()) return std::nullopt;

  const int resident_sums = round_up(resident, tiles::least_depth(operand));
  const int accumulators = tiling.rows *
                           ((std::max(operands, 1) * tiling.columns) + resident_sums) *
                           (bytes == 8 ? 2 : 1);
  // A GPU gives a unit up to 255 registers, or its share of a multiprocessor's.
  const int registers_each =
      std::min(row.method == planes ? target.matrix_tiles.registers : 255, 65536 / tiling.units);
  const int resident_words = resident != 0 && !row.loads_to_shared && row.method == planes
                                 ? operands * tiling.rows * depth * bytes / 4
                                 : 0;
  if (row.method != loops &&
      (accumulators > (registers_each - 56) * tiling.units ||
       accumulators + resident_words > (registers_each - 32) * tiling.units)) {
    return std::nullopt;
  }

  const int padding_bytes = row.method == loops ? 4 * tiling.units : 16;
  const int lines = row.depth_bytes == 0 ? 2 * tiling.columns : tiling.rows + tiling.columns;
  const int line_padding = row.method == warpgroups                   ? 0
                           : operands == 0 && row.method == registers ? padding_bytes / 4
                                                                      : padding_bytes;
  const int stage_bytes = lines * ((depth * bytes) + line_padding);
  // The second product's right operand.
  const int slice_bytes = operands == 0 ? 2 * depth * ((resident_sums * bytes) + line_padding) : 0;
  auto room = static_cast<int>(target.max_shared_bytes);
  if (row.method == loops) {
    // Attention has a few temporaries of each kind alive at a time. Operands may be repacked.
    const int copies =
        stage_bytes / lines * (bytes >= 4 ? tiling.columns : std::max(2 * tiling.rows, lines));
    room = static_cast<int>(tiles::arena_bytes(target)) - copies -
           (resident != 0 ? 12 * std::max(operands, 1) * accumulators
                          : std::max(bytes, 4) * tiling.rows * (tiling.columns + 16));
  } else if (resident != 0 && row.method == registers) {
    room -= tiles::slab_columns * ((4 * tiling.rows) + (padding_bytes / 4));
  } else if (resident != 0 && bytes != 2) {
    // Each of its two left operands passes through shared memory.
    room -= 2 * tiling.rows * ((depth * bytes) + padding_bytes);
  }
  // Its stages could take all the room, and a product may have to copy an operand.
  if (resident == 0 && row.method == planes && row.rows > 128)
    room -= row.rows * (row.depth_bytes + padding_bytes);
  if (row.loads_to_shared) room -= operands * (tiling.rows + padding_bytes) * depth * bytes;
  tiling.stages = std::min(tiling.stages, (room - slice_bytes) / stage_bytes);
  // These have a multiprocessor to themselves, so no other cube hides their loads.
  const bool needs_stages =
      (row.loads_to_shared && row.method != registers) || (row.method == planes && row.rows > 128);
  if (needs_stages && tiling.stages < 2) return std::nullopt;
  return tiling.stages > 0 ? std::optional(tiling) : std::nullopt;
}

}  // namespace

std::string Tiling::name() const {
  static constexpr std::array methods{"warpgroups", "planes", "registers", "loops"};
  return methods.at(static_cast<std::size_t>(method)) + (" " + std::to_string(rows)) + "x" +
         std::to_string(columns) + "x" + std::to_string(depth) + "/" + std::to_string(stages) +
         (method == loops ? "" : " by " + std::to_string(units)) +
         (loads_to_shared ? " shared" : "");
}

std::vector<Tiling> tilings(const Target& target, Type operand, const TilingOptions& options) {
  if (!tiles::is_operand(operand) || options.resident_columns < 0 ||
      options.resident_columns > tiles::longest_extent || options.resident_operands < 0 ||
      options.resident_operands > 2) {
    throw Error(ErrorKind::invalid_argument,
                "tilings takes a float type, I8 or U8, and 0 to 1,024 resident columns of 0 to 2 "
                "operands; not " +
                    operand.name() + " and " + std::to_string(options.resident_columns) + " of " +
                    std::to_string(options.resident_operands));
  }
  std::span<const Row> rows = for_products;
  if (options.resident_columns != 0) rows = for_resident_operands;
  if (options.resident_operands == 0) rows = for_resident_sums;
  if (options.resident_operands == 2) rows = for_two_resident_operands;
  const TileMethod first = options.method.value_or(fastest_method(target, operand));
  // A method that has no room gives way to the next.
  for (const TileMethod method : {first, registers, loops}) {
    std::vector<Tiling> found;
    for (const Row& row : rows) {
      const auto tiling = row.method == method ? fit(row, target, operand, options) : std::nullopt;
      const auto is_same = [&](const Tiling& other) { return other.name() == tiling->name(); };
      if (tiling && std::ranges::none_of(found, is_same)) found.push_back(*tiling);
    }
    if (!found.empty() || options.method) return found;
  }
  throw Error(ErrorKind::unsupported,
              "this " + target.backend + " device has no such tiling for " + operand.name() +
                  " with " + std::to_string(options.resident_columns) + " resident columns");
}

}  // namespace cubist
