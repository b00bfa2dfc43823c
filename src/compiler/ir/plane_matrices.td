// The target's instructions on one tile of a plane matrix. The language emulates the rest.
//
// Each unit holds its elements of a tile as words, the first element in the low bits. The fragment
// layout is target-defined. Every unit of the plane takes part.

def TileUse : Cubist_Enum<"TileUse", ["left", "right", "accumulator"]>;
def TileWord : AnyTypeOf<[I32, F32]>;

def WholePlaneOp : Cubist_PlaneOp<"whole_plane"> {
  let summary = "Asks `verify-barriers`, which removes it, to prove that no unit is missing.";
  let assemblyFormat = "attr-dict";
  let convergence = [{ {Level::plane, "this use of a PlaneMatrix or a Tile"} }];
}

// The `whole_plane` before it has checked its convergence.
class Cubist_TileOp<string mnemonic, list<Trait> traits = []> : Cubist_UnitOp<mnemonic, traits> {
  let uniformity = "Agreement::always(Level::none)";
  let involves_plane = "true";
  let origin = "plane operation";
}

// `element` names an `Element`. The index and the stride count words, and are the same in the whole
// plane. The tile is in range, and its rows, or its columns, start at multiples of 16 bytes or of
// their size.
class Cubist_TileAccess<string mnemonic, SideEffect effect, dag more = (ins)>
    : Cubist_TileOp<mnemonic> {
  let arguments = !con(
      (ins Arg<MemoryType, "", [effect]>:$memory, AnySignlessInteger:$index,
           AnySignlessInteger:$stride),
      more,
      (ins TileUse:$use, I32Attr:$rows, I32Attr:$columns, StrAttr:$element,
           UnitAttr:$column_major));
  string access = "$use $rows `x` $columns $element (`column_major` $column_major^)? "
      # "$memory `[` $index `:` type($index) `]` `by` $stride `:` type($stride) ";
}

def MatrixLoadOp : Cubist_TileAccess<"matrix_load", MemRead> {
  let results = (outs Variadic<TileWord>:$words);
  let assemblyFormat = access # "attr-dict `:` type($memory) `->` type($words)";
}

def MatrixStoreOp : Cubist_TileAccess<"matrix_store", MemWrite, (ins Variadic<TileWord>:$words)> {
  let assemblyFormat = access # "`,` $words attr-dict `:` type($memory) `,` type($words)";
}

def MatrixMultiplyOp : Cubist_TileOp<"matrix_multiply",
    [NoMemoryEffect, AttrSizedOperandSegments]> {
  let summary = "`left * right + accumulator`, which is of f32 or of i32.";
  let arguments = (ins Variadic<TileWord>:$left, Variadic<TileWord>:$right,
                       Variadic<TileWord>:$accumulator, I32Attr:$rows, I32Attr:$columns,
                       I32Attr:$depth, StrAttr:$left_element, StrAttr:$right_element);
  let results = (outs Variadic<TileWord>:$words);
  let assemblyFormat = [{
    $rows `x` $columns `x` $depth $left_element `(` $left `)` $right_element `(` $right `)`
    `+` `(` $accumulator `)` attr-dict
    `:` `(` type($left) `)` `(` type($right) `)` `(` type($accumulator) `)` `->` type($words)
  }];
}
