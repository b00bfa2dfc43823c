#pragma once

/// @file
/// How a kernel of tiles is laid onto a device: the sizes to try, the cube and the pipeline.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cubist/runtime/grid.hpp"
#include "cubist/target.hpp"

namespace cubist {
namespace tiles {
class Cube;
}

/// Where tiles are held, and what multiplies them.
enum class TileMethod : std::uint8_t {
  warpgroups,  ///< wgmma, with TMA loads. Needs `Support::warpgroup_products`.
  planes,      ///< `mma.sync` or cooperative matrices; emulated on a target that has neither.
  registers,   ///< FMAs on a block of registers in each unit.
  loops,       ///< For a CPU: tiles lie in the cache, and one plane loops over them.
};

/// One configuration of a kernel of tiles. Get it from `tilings`, and pass it as a `Comptime`.
struct Tiling {
  TileMethod method;  ///< The lowering.
  Element operand;    ///< What the matrix units multiply. A `dot` of another type uses FMAs.
  int rows;           ///< M. The rows of a `dot` must be a multiple of it.
  int columns;        ///< A good N.
  int depth;          ///< A good K for one iteration of `for_tiles`.
  int units;          ///< The size of a cube.
  int stages;         ///< The most iterations whose tiles `for_tiles` keeps in shared memory.
  /// Whether `load` leaves a tile of these rows in shared memory. A left operand then takes no
  /// registers, and each product reads it again.
  bool loads_to_shared = false;

  /// The grid of that many cubes.
  [[nodiscard]] Grid grid(Extent cubes) const { return {.cubes = cubes, .units = units}; }
  /// Such as `planes 128x128x32/4 by 128`, for a `Tuner`'s candidates.
  [[nodiscard]] CUBIST_API std::string name() const;
};

/// For `tilings`.
struct TilingOptions {
  /// If not 0, the kernel keeps a left operand and an accumulator of this many columns, and streams
  /// two right operands past them, as attention does with its head dimension. `depth` is then this
  /// number, rounded up to what `dot` takes.
  int resident_columns = 0;
  /// Forces a lowering, as for a test on `check`. By default it is the target's fastest.
  std::optional<TileMethod> method{};
  /// With `resident_columns`: 2 if it keeps two left operands, and has a product of each in hand,
  /// as the backward pass of attention does. 0 if it keeps only the accumulator, to save shared
  /// memory: one product then takes `depth` of its K at a time, and the other twice that. Those
  /// tilings do not use a GPU's matrix units.
  int resident_operands = 1;
};

/// The configurations that are worth trying for products of `operand`, the likeliest first for a
/// large problem and the smallest last. `Tf32` stands for `F32` tiles on tensor cores. Without a
/// `method` there is at least one, or it throws `ErrorKind::unsupported`.
CUBIST_API std::vector<Tiling> tilings(const Target& target, Type operand,
                                       const TilingOptions& options = {});

/// Tiles exist only while one of these lives: `const TileScope scope(tiling);` starts such a
/// kernel. The launch's grid is `tiling.grid(cubes)`.
class CUBIST_API TileScope {
 public:
  /// Starts the scope.
  [[nodiscard]] explicit TileScope(const Tiling& tiling, Location where = Location::current());
  TileScope(const TileScope&) = delete;
  TileScope& operator=(const TileScope&) = delete;
  ~TileScope();

 private:
  std::unique_ptr<tiles::Cube> cube_;
};

}  // namespace cubist
