#pragma once

#include "lang/tiles/data.hpp"

namespace cubist::tiles {

/// For `TileMethod::loops`: a copy of a transposed array whose lines are its rows.
Array with_dense_rows(const Data& tile);

}  // namespace cubist::tiles
