// What a CPU has for products of tiles. The language emulates each where a target lacks it.

def PackedDotOp : Cubist_UnitOp<"packed_dot", [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "`sum` plus the products of the parts of two words.";
  let description = [{
    `element` names the type of the parts of `b`: `BF16`, `I16`, `I8` or `U8`. Those of `a` have the
    same, but on x86 bytes have the other signedness.
    The plane fills at most one register.
  }];
  let arguments = (ins TileWord:$sum, I32:$a, I32:$b, StrAttr:$element);
  let results = (outs TileWord:$result);
  let assemblyFormat = "$sum `+` $element `(` $a `,` $b `)` attr-dict `:` type($sum)";
}

def BlockProductOp : Cubist_UnitOp<"block_product"> {
  let summary = "The plane multiplies two blocks of memory into a third, with AMX.";
  let description = [{
    `shape` is a `detail::BlockImmediate`. Offsets and strides count bytes. Each word of `a` and `b`
    holds neighbours along K.
  }];
  let arguments = (ins
      Arg<MemoryType, "", [MemRead, MemWrite]>:$sums, AnySignlessInteger:$sums_offset,
      Read:$a, AnySignlessInteger:$a_offset, Read:$b, AnySignlessInteger:$b_offset,
      DenseI64ArrayAttr:$strides, I64Attr:$shape);
  let involves_plane = "true";
  let assemblyFormat = "`(` operands `)` attr-dict `:` type(operands)";
}

// Allocating, as it does in the cache, keeps it from being erased as an unused read.
def PrefetchOp : Cubist_UnitOp<"prefetch", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Brings an element into the L2 cache. It may be out of range.";
  let arguments = (ins Read:$memory, AnySignlessInteger:$index, TypeAttr:$element);
  let assemblyFormat = "$memory `[` $index `:` type($index) `]` attr-dict `:` type($memory) `,` $element";
}
