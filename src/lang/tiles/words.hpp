#pragma once

// A CPU multiplies narrow numbers a word at a time, in which they are neighbours along K.

#include "lang/tiles/array.hpp"

namespace cubist::tiles {

/// The type in which `TileMethod::loops` holds operands of that type: one that the target has dot
/// products for, and else 32 bits. A target that is no CPU emulates them all, so as to test them.
Type word_part_for(Type operand, const Target& target);
/// Whether they are bytes, and its dot products multiply unsigned ones by signed ones, as VNNI
/// does.
bool mixes_signs(Type part, const Target& target);
/// Whether it multiplies such parts with AMX, or emulates that.
bool has_block_products(Type part, const Target& target);

/// The same operand as a matrix of words. `depth_is_rows` is true of the right one.
Array in_words(const Array& operand, bool depth_is_rows);

/// `sum` plus the products of the parts of two words. Those of `b` are of `part`, and so are those
/// of `a`, but with the other signedness if the target `mixes_signs`.
Handle packed_dot(Handle sum, Handle a, Handle b, Type part);

}  // namespace cubist::tiles
