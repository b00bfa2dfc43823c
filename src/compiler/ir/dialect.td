// The cubist dialect: what a kernel needs beyond arith, math and scf.
//
// A module holds one public func.func, the kernel, whose arguments are its buffers and then its
// scalars, and the private functions that it calls. Integers are signless, and Tf32 and Flex32 are
// f32. Floats of 8 and 16 bits have their own types until `lower-narrow-floats` makes them integers.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Cubist_Dialect : Dialect {
  let name = "cubist";
  let cppNamespace = "::cubist::ir";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

class Cubist_Enum<string name, list<string> cases>
    : I32EnumAttr<name, name, !foreach(k, !range(cases), I32EnumAttrCase<cases[k], k>)> {
  let cppNamespace = "::cubist::ir";
}

def Space : Cubist_Enum<"Space", ["global", "shared", "local", "constant"]>;
def Coordinate : Cubist_Enum<"Coordinate",
    ["unit", "cube_x", "cube_y", "cube_z", "count_x", "count_y", "count_z"]>;
// Ordered from the weakest to the strongest.
def Level : Cubist_Enum<"Level", ["none", "plane", "warpgroup", "cube", "device"]>;
def BarrierKind : Cubist_Enum<"BarrierKind", ["plane", "cube", "storage"]>;
def Combiner : Cubist_Enum<"Combiner",
    ["add", "mul", "minimum", "maximum", "umin", "umax", "bit_and", "bit_or", "bit_xor", "exchange",
     "load", "store"]>;
def Order : Cubist_Enum<"Order", ["relaxed", "acquire", "release", "acq_rel", "seq_cst"]>;
def SyncScope : Cubist_Enum<"SyncScope", ["cube", "device"]>;

def MemoryType : TypeDef<Cubist_Dialect, "Memory"> {
  let mnemonic = "memory";
  let summary = "A whole buffer or array. An access gives it a type, and counts in that type.";
  let parameters = (ins EnumParameter<Space>:$space);
  let assemblyFormat = "`<` $space `>`";
}

def Lane : AnyTypeOf<[AnySignlessInteger, AnyFloat]>;
def Lanes : FixedVectorOfRankAndType<[1], [Lane]>;
def Data : AnyTypeOf<[Lane, Lanes]>;
def PlaneWord : AnyTypeOf<[I32, I64, F32, F64]>;
// Only loads and compare-exchanges have 16 bits.
def AtomicWord : AnyTypeOf<[I16, I32, I64, F32, F64]>;
def AtomicBits : AnyTypeOf<[I16, I32, I64]>;

def Described : OpInterface<"Described"> {
  let cppNamespace = "::cubist::ir";
  let methods = [InterfaceMethod<"See facts.hpp.", "::cubist::ir::Facts", "facts">];
}

def Access : OpInterface<"Access"> {
  let cppNamespace = "::cubist::ir";
  let description = "A load, a store or an atomic, of one element, if its guard holds.";
  let methods = [
    InterfaceMethod<"", "::mlir::Value", "getMemory">,
    InterfaceMethod<"Signed, in elements.", "::mlir::Value", "getIndex">,
    InterfaceMethod<"", "::mlir::Value", "getGuard">,
    InterfaceMethod<"The type of the element.", "::mlir::Type", "getAccessedType", (ins), [{
      const bool stores = $_op->getNumResults() == 0;
      return (stores ? $_op->getOperands().back() : $_op->getResult(0)).getType();
    }]>
  ];
}

include "facts.td"

class IsLaneOf<string lane, string vector> : TypesMatchWith<"is a lane of the vector", vector, lane,
    "::llvm::cast<::mlir::VectorType>($_self).getElementType()">;

//===------------------------------------------------------------------------------------------===//
// Values
//===------------------------------------------------------------------------------------------===//

def PositionOp : Cubist_UnitOp<"position", [Pure]> {
  let summary = "The unit's flat position in its cube, the cube's position, or the grid's size.";
  let arguments = (ins Coordinate:$which);
  let results = (outs AnySignlessInteger:$result);
  let assemblyFormat = "$which attr-dict `:` type($result)";
  let uniformity = [{
    Agreement::always(getWhich() == Coordinate::unit      ? Level::none
                      : getWhich() <= Coordinate::cube_z ? Level::cube : Level::device)
  }];
}

def SplatOp : Cubist_UnitOp<"splat", [Pure, IsLaneOf<"value", "result">]> {
  let arguments = (ins Lane:$value);
  let results = (outs Lanes:$result);
  let assemblyFormat = "$value attr-dict `:` type($result)";
  let hasFolder = 1;
}

def ExtractOp : Cubist_UnitOp<"extract", [Pure, IsLaneOf<"result", "vector">]> {
  let summary = "One lane; 0 if the index, read as unsigned, is out of range.";
  let arguments = (ins Lanes:$vector, AnySignlessInteger:$index);
  let results = (outs Lane:$result);
  let assemblyFormat = "$vector `[` $index `:` type($index) `]` attr-dict `:` type($vector)";
  let hasFolder = 1;
}

def InsertOp : Cubist_UnitOp<"insert",
    [Pure, IsLaneOf<"value", "vector">, AllTypesMatch<["vector", "result"]>]> {
  let summary = "The vector with one lane replaced; unchanged if the index is out of range.";
  let arguments = (ins Lane:$value, Lanes:$vector, AnySignlessInteger:$index);
  let results = (outs Lanes:$result);
  let assemblyFormat =
      "$value `,` $vector `[` $index `:` type($index) `]` attr-dict `:` type($vector)";
  let hasFolder = 1;
}

def RepackOp : Cubist_UnitOp<"repack", [Pure]> {
  let summary = "A bit cast that changes the number of lanes. Lane 0 is in the low bits.";
  let arguments = (ins Data:$value);
  let results = (outs Data:$result);
  let assemblyFormat = "$value attr-dict `:` type($value) `to` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def WarnOp : Cubist_UnitOp<"warn", [MemoryEffects<[MemWrite]>]> {
  let summary = "For `check` alone: prints a warning if the condition holds in any lane.";
  let arguments = (ins Data:$condition, StrAttr:$what, StrAttr:$advice);
  let assemblyFormat = "$what $advice `if` $condition attr-dict `:` type($condition)";
}

def PoisonOp : Cubist_UnitOp<"poison", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "For `check` alone: the value, unspecified in the lanes that break `assume_finite`.";
  let arguments = (ins Data:$value, Data:$condition);
  let results = (outs Data:$result);
  let assemblyFormat = "$value `if` $condition attr-dict `:` type($value) `,` type($condition)";
}

def RoutineOp : Cubist_UnitOp<"routine", [Pure]> {
  let summary = "A lane-wise operation of the language that src/polyfill can expand.";
  let description = [{
    `callee` names a `detail::Op`; `from` and `to` name the `Element` of the operands and of the
    result; `relaxations` holds bits of `detail::relax`. It survives `expand-routines` only where
    the target has an instruction for it.
  }];
  let arguments = (ins StrAttr:$callee, Variadic<Data>:$inputs, StrAttr:$from, StrAttr:$to,
                       DefaultValuedAttr<I32Attr, "0">:$relaxations);
  let results = (outs Data:$result);
  let assemblyFormat =
      "$callee `(` $inputs `)` $from `to` $to attr-dict `:` functional-type($inputs, $result)";
  let hasVerifier = 1;
  let members = [{
    ::cubist::detail::Op opcode();
    ::cubist::Element from_element();
    ::cubist::Element to_element();
  }];
}

def CallOp : Cubist_UnitOp<"call", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<ConditionallySpeculatable>]> {
  let summary = "Calls a function in which each unit works alone.";
  let description = [{
    The results of a pure one depend on its operands alone. Any other may access the memory that it
    is given, which must be the same in every call of the function.
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$inputs, UnitAttr:$is_pure);
  let results = (outs Variadic<Data>:$outputs);
  let assemblyFormat = [{
    (`pure` $is_pure^)? $callee `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)
  }];
  let uniformity = "getIsPure() ? Agreement::of_operands() : Agreement{}";
  let is_atomic = "!getIsPure()";
  let orders_buffers = "!getIsPure()";
  let members = "::mlir::func::FuncOp function();";
}

//===------------------------------------------------------------------------------------------===//
// Memory
//===------------------------------------------------------------------------------------------===//

def LengthOp : Cubist_UnitOp<"length", [Pure]> {
  let summary = "The number of elements in a buffer argument, counted in the parameter's type.";
  let arguments = (ins MemoryType:$memory);
  let results = (outs AnySignlessInteger:$result);
  let assemblyFormat = "$memory attr-dict `:` type($memory) `->` type($result)";
}

def SharedOp : Cubist_UnitOp<"shared"> {
  let summary = "A cube's array. It stands in the entry block; `place-arrays` sets its offset.";
  let arguments = (ins I64Attr:$bytes, I64Attr:$alignment, OptionalAttr<I64Attr>:$offset);
  let results = (outs Res<MemoryType, "", [MemAlloc]>:$result);
  let assemblyFormat = "$bytes `align` $alignment (`at` $offset^)? attr-dict `:` type($result)";
}

def LocalOp : Cubist_UnitOp<"local"> {
  let summary = "A unit's own array or variable. It is zeroed here, and accessed only as `element`.";
  let arguments = (ins I64Attr:$count, TypeAttrOf<Data>:$element, UnitAttr:$unzeroed);
  let results = (outs Res<MemoryType, "", [MemAlloc]>:$result);
  let assemblyFormat = "$count `of` $element attr-dict `:` type($result)";
}

def TableOp : Cubist_UnitOp<"table", [Pure]> {
  let summary = "A constant array, as its bytes. It stands in the entry block.";
  let arguments = (ins DenseI8ArrayAttr:$bytes);
  let results = (outs MemoryType:$result);
  let assemblyFormat = "$bytes attr-dict `:` type($result)";
}

def InBoundsOp : Cubist_UnitOp<"in_bounds", [Pure]> {
  let summary = "`index < length`, unsigned, for an access that the user wrote.";
  let description = [{
    It is made even for an unchecked launch, where nothing uses it, so that `check` can see it.
    `is_signed` says how to show the index in a report.
  }];
  let arguments = (ins AnySignlessInteger:$index, AnySignlessInteger:$length, UnitAttr:$is_signed);
  let results = (outs I1:$result);
  let assemblyFormat = "$index `,` $length attr-dict `:` type($index) `,` type($length)";
}

def ExpectAlignedOp : Cubist_UnitOp<"expect_aligned", [Pure]> {
  let summary = "Marks for `check` that a slice is reinterpreted from this offset in bytes.";
  let description = [{
    With `is_checked`, the offset is that of an access that cannot be split, and every device
    reports it if it is misaligned.
  }];
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$offset, I64Attr:$alignment,
                       UnitAttr:$is_checked);
  let assemblyFormat =
      "$memory `[` $offset `:` type($offset) `]` `to` $alignment attr-dict `:` type($memory)";
}

// The index is signed. Where the guard is false, nothing is accessed and the result is 0.
class AccessFormat<string before, string after> {
  string text = before # " $memory `[` $index `:` type($index) `]` `if` $guard " # after;
}

def LoadOp : Cubist_UnitOp<"load", [Access]> {
  let arguments = (ins Arg<MemoryType, "", [MemRead]>:$memory, AnySignlessInteger:$index, I1:$guard);
  let results = (outs Data:$result);
  let assemblyFormat = AccessFormat<"", "attr-dict `:` type($memory) `,` type($result)">.text;
  let hasFolder = 1;
  // Units that read one element together see one value, or else they race.
  let uniformity = "Agreement::up_to(is_local() ? Level::none : Level::plane)";
  let members = "bool is_local() { return getMemory().getType().getSpace() == Space::local; }";
}

def StoreOp : Cubist_UnitOp<"store", [Access]> {
  let arguments = (ins Arg<MemoryType, "", [MemWrite]>:$memory, AnySignlessInteger:$index,
                       I1:$guard, Data:$value);
  let assemblyFormat = AccessFormat<"$value `,` ",
      "attr-dict `:` type($memory) `,` type($value)">.text;
  let hasCanonicalizeMethod = 1;
}

class Cubist_AtomicOp<string mnemonic, list<Trait> traits>
    : Cubist_UnitOp<mnemonic, traits # [Access]> {
  let uniformity = "Agreement::always(Level::none)";
  let is_atomic = "true";
  let orders_buffers = "getOrder() != Order::relaxed";
  let origin = "atomic";
}

def AtomicOp : Cubist_AtomicOp<"atomic",
    [AllTypesMatch<["value", "result"]>, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Gives the earlier value; for `store`, 0. `load` ignores `value`.";
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$index, I1:$guard,
                       AtomicWord:$value, Combiner:$kind, Order:$order, SyncScope:$scope);
  let results = (outs AtomicWord:$result);
  let assemblyFormat = AccessFormat<"$kind $value `,` ",
      "$order $scope attr-dict `:` type($memory) `,` type($value)">.text;
}

def CompareExchangeOp : Cubist_AtomicOp<"compare_exchange",
    [AllTypesMatch<["expected", "desired", "result"]>]> {
  let summary = "Strong. Gives the earlier value.";
  let arguments = (ins Arg<MemoryType, "", [MemRead, MemWrite]>:$memory, AnySignlessInteger:$index,
                       I1:$guard, AtomicBits:$expected, AtomicBits:$desired,
                       Order:$order, SyncScope:$scope);
  let results = (outs AtomicBits:$result);
  let assemblyFormat = AccessFormat<"$expected `,` $desired `,` ",
      "$order $scope attr-dict `:` type($memory) `,` type($result)">.text;
}

//===------------------------------------------------------------------------------------------===//
// Units together. These have effects, so that nothing moves them across control flow.
//===------------------------------------------------------------------------------------------===//

def PlaneState : Resource<"::cubist::ir::PlaneState">;
class Cubist_PlaneOp<string mnemonic, list<Trait> traits = []>
    : Cubist_UnitOp<mnemonic, traits # [MemoryEffects<[MemWrite<PlaneState>]>]> {
  let involves_plane = "true";
  let origin = "plane operation";
}

def FenceOp : Cubist_UnitOp<"fence", [MemoryEffects<[MemRead, MemWrite]>]> {
  let arguments = (ins Order:$order, SyncScope:$scope);
  let assemblyFormat = "$order $scope attr-dict";
  let orders_buffers = "getOrder() != Order::relaxed";
}

def BarrierOp : Cubist_UnitOp<"barrier", [MemoryEffects<[MemRead, MemWrite]>]> {
  let arguments = (ins BarrierKind:$kind);
  let assemblyFormat = "$kind attr-dict";
  let convergence = [{
    {getKind() == BarrierKind::plane ? Level::none : Level::cube,
     getKind() == BarrierKind::storage ? "sync_storage()" : "sync_cube()"}
  }];
  let involves_plane = "getKind() == BarrierKind::plane";
  let orders_buffers = "getKind() != BarrierKind::cube";
}

def AssumeUniformOp : Cubist_PlaneOp<"assume_uniform", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Its operand, which the user promises to be the same across a plane or a cube.";
  let arguments = (ins Data:$value, Level:$level);
  let results = (outs Data:$result);
  let assemblyFormat = "$level $value attr-dict `:` type($value)";
  let uniformity = "{getLevel(), Level::device}";
  let convergence = [{ {getLevel() == Level::cube ? Level::cube : Level::none, "assume_uniform()"} }];
  let involves_plane = "false";
}

def BallotOp : Cubist_PlaneOp<"ballot"> {
  let arguments = (ins I1:$condition);
  let results = (outs I64:$result);
  let assemblyFormat = "$condition attr-dict";
  let uniformity = "Agreement::always(Level::plane)";
}

def ShuffleOp : Cubist_PlaneOp<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "The value of lane `source`, which is below the plane's size; this unit's own if "
                "that lane is inactive.";
  let arguments = (ins PlaneWord:$value, I32:$source);
  let results = (outs PlaneWord:$result);
  let assemblyFormat = "$value `from` $source attr-dict `:` type($value)";
}

def ReduceOp : Cubist_PlaneOp<"reduce", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines the active lanes.";
  let description = [{
    Aligned groups of 1, 2, 4 ... lanes are combined in pairs. A group with no active lane leaves
    the other's total as it is.
  }];
  let arguments = (ins PlaneWord:$value, Combiner:$kind);
  let results = (outs PlaneWord:$result);
  let assemblyFormat = "$kind $value attr-dict `:` type($value)";
  let uniformity = "Agreement::always(Level::plane)";
}

def ScanOp : Cubist_PlaneOp<"scan", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines the active lanes up to this one, by `add` or `mul`.";
  let description = [{
    It starts from the unit's value, or if exclusive from 0 or 1. At each step of `reduce`, a lane
    in the upper group of a pair combines the lower group's total into its result.
  }];
  let arguments = (ins PlaneWord:$value, Combiner:$kind, UnitAttr:$exclusive);
  let results = (outs PlaneWord:$result);
  let assemblyFormat = "(`exclusive` $exclusive^)? $kind $value attr-dict `:` type($value)";
  let uniformity = "Agreement::always(Level::none)";
}

def EachPlaneOp : Cubist_UnitOp<"each_plane",
    [RecursiveMemoryEffects, SingleBlock, NoRegionArguments]> {
  let summary = "Runs its body for one plane after another, on a target that has no barriers.";
  let description = [{
    Code outside it runs once for the cube. The results are the same in the whole cube.
  }];
  let regions = (region SizedRegion<1>:$region);
  let results = (outs Variadic<Data>:$results);
  let assemblyFormat = "(`->` type($results)^)? $region attr-dict";
  let uniformity = "Agreement::always(Level::cube)";
}

def YieldOp : Cubist_UnitOp<"yield", [Pure, Terminator, HasParent<"EachPlaneOp">]> {
  let arguments = (ins Variadic<Data>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

include "plane_matrices.td"

//===------------------------------------------------------------------------------------------===//
// Text
//===------------------------------------------------------------------------------------------===//

def PrintOp : Cubist_UnitOp<"print", [MemoryEffects<[MemWrite]>]> {
  let summary = "`elements` names the `Element` of each value. If it `fails`, the text is an error.";
  let arguments = (ins StrAttr:$format, Variadic<Data>:$values, StrArrayAttr:$elements,
                       UnitAttr:$fails);
  let assemblyFormat = "$format $elements (`,` $values^ `:` type($values))? attr-dict";
}

def CommentOp : Cubist_PlaneOp<"comment"> {
  let summary = "Text for the dumped code.";
  let arguments = (ins StrAttr:$text);
  let assemblyFormat = "$text attr-dict";
  let involves_plane = "false";
}

include "async.td"
include "simd_products.td"
