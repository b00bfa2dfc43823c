#pragma once

#include "cubist/lang/tile_memory.hpp"
#include "lang/tiles/array.hpp"

namespace cubist::tiles {

/// For `TileMethod::loops`: the array itself if its lines are its rows, and else such a copy.
Array with_dense_rows(const Array& array);
/// For the other methods: the sequence's first tile, moved in the widest vectors that it allows.
Array copied_to_shared(Cube& cube, const TileSequence& sequence);

}  // namespace cubist::tiles
