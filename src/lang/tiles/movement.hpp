#pragma once

#include "lang/tiles/array.hpp"

namespace cubist::tiles {

/// For `TileMethod::loops`: the array itself if its lines are its rows, and else such a copy.
Array with_dense_rows(const Array& array);

}  // namespace cubist::tiles
