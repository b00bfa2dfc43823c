// Asynchronous copies and MMA (cp.async, TMA, wgmma), their barriers, and clusters. Included by
// dialect.td. Where a guard is false, the operation does nothing. An `offset` counts bytes.

// What `async_commit` groups and `async_wait` counts.
def Pending : Cubist_Enum<"Pending", ["copies", "box_reads", "box_writes", "products"]>;

defvar Read = Arg<MemoryType, "", [MemRead]>;
defvar Written = Arg<MemoryType, "", [MemWrite]>;

class Cubist_AsyncOp<string mnemonic, list<Trait> traits = []>
    : Cubist_UnitOp<mnemonic, traits # [MemoryEffects<[MemRead, MemWrite]>]> {
  let uniformity = "Agreement::always(Level::none)";
  let is_asynchronous = "true";
  let assemblyFormat = "`(` operands `)` attr-dict `:` functional-type(operands, results)";
}

def CopyAsyncOp : Cubist_AsyncOp<"copy_async"> {
  let summary = "Copies an element of 4, 8 or 16 bytes to shared memory; zeros if `source_guard` "
                "is false.";
  let arguments = (ins Written:$memory, AnySignlessInteger:$index, I1:$guard, Read:$source,
                       AnySignlessInteger:$source_index, I1:$source_guard, I32Attr:$bytes);
}

def AsyncCommitOp : Cubist_AsyncOp<"async_commit"> {
  let summary = "Closes this unit's group of copies, or of box stores.";
  let arguments = (ins Pending:$kind);
  let assemblyFormat = "$kind attr-dict";
}

def AsyncWaitOp : Cubist_AsyncOp<"async_wait"> {
  let summary = "Waits for all but the latest `pending` groups.";
  let arguments = (ins Pending:$kind, I32Attr:$pending);
  let assemblyFormat = "$kind $pending attr-dict";
  let convergence = [{
    {getKind() == Pending::products ? Level::warpgroup : Level::none, "warpgroup_wait()"}
  }];
}

def AsyncFenceOp : Cubist_AsyncOp<"async_fence"> {
  let summary = "Shows earlier stores to shared memory to later box stores and warpgroup products.";
  let assemblyFormat = "attr-dict";
}

//===------------------------------------------------------------------------------------------===//
// Barriers
//===------------------------------------------------------------------------------------------===//

def InitBarriersOp : Cubist_AsyncOp<"init_barriers"> {
  let summary = "Unit 0 makes each 8 bytes of a shared array an mbarrier.";
  let arguments = (ins MemoryType:$memory, I32Attr:$count, I32Attr:$arrivals);
  let convergence = [{ {Level::cube, "TransactionBarriers()"} }];
}

def ArriveOp : Cubist_AsyncOp<"arrive"> {
  let summary = "Arrives at an mbarrier, whose phase then also waits for `bytes`.";
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$index, I1:$guard,
                       Optional<I32>:$bytes);
}

def RemoteArriveOp : Cubist_AsyncOp<"remote_arrive"> {
  let summary = "Arrives at an mbarrier of some cube of the cluster.";
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$index, I1:$guard, I32:$rank);
}

def AwaitPhaseOp : Cubist_AsyncOp<"await_phase"> {
  let summary = "Waits while the number of a barrier's complete phases has this parity.";
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$index, I1:$guard, I32:$parity);
  let orders_buffers = "true";
}

def NamedBarrierOp : Cubist_AsyncOp<"named_barrier"> {
  let summary = "Whole planes arrive at barrier `id`, from 1 to 15, and may wait for `units`.";
  let arguments = (ins I32:$id, I1:$guard, I32Attr:$units, UnitAttr:$waits);
  let convergence = [{ {Level::plane, "the NamedBarrier", {getId()}} }];
}

//===------------------------------------------------------------------------------------------===//
// TMA: boxes of a tensor
//===------------------------------------------------------------------------------------------===//

// The extents and strides count elements, and are constants or arguments of the kernel.
defvar BoxArguments = (ins Variadic<AnySignlessInteger>:$extents,
    Variadic<AnySignlessInteger>:$strides, Variadic<I32>:$coordinates, MemoryType:$memory,
    AnySignlessInteger:$offset, I1:$guard, DenseI32ArrayAttr:$box, I32Attr:$element_bytes,
    I32Attr:$swizzle_bytes);

def LoadBoxOp : Cubist_AsyncOp<"load_box", [SameVariadicOperandSize]> {
  let summary = "With `multicast`, `ranks` has a bit for each cube of the cluster that gets it.";
  let arguments = !con((ins Read:$buffer), BoxArguments,
      (ins MemoryType:$barriers, AnySignlessInteger:$barrier, I32:$ranks, UnitAttr:$multicast));
}

def StoreBoxOp : Cubist_AsyncOp<"store_box", [SameVariadicOperandSize]> {
  let arguments = !con((ins Written:$buffer), BoxArguments);
  let orders_buffers = "true";
}

//===------------------------------------------------------------------------------------------===//
// Warpgroups
//===------------------------------------------------------------------------------------------===//

def WarpgroupMultiplyOp : Cubist_AsyncOp<"warpgroup_multiply"> {
  let summary = "One wgmma group: `sums` becomes `a * b`, plus itself if `accumulates`.";
  let description = [{
    `sums` is a local array, and `a` may be one. `shape` is a `detail::WarpgroupProduct`, and
    `a_element` and `b_element` name an `Element`.
  }];
  let arguments = (ins MemoryType:$sums, MemoryType:$a, AnySignlessInteger:$a_offset, MemoryType:$b,
                       AnySignlessInteger:$b_offset, I1:$accumulates, I1:$guard, I64Attr:$shape,
                       StrAttr:$a_element, StrAttr:$b_element);
  let convergence = [{
    {Level::warpgroup, "warpgroup_multiply()", {getAOffset(), getBOffset(), getAccumulates()}}
  }];
}

def StoreMatricesOp : Cubist_AsyncOp<"store_matrices"> {
  let summary = "A plane stores four 8 by 8 matrices of 16 bits. `index` counts rows of 16 bytes.";
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$index, Lanes:$words);
  let convergence = [{ {Level::plane, "WarpgroupMatrix::store()"} }];
  let is_asynchronous = "false";
}

def SetRegistersOp : Cubist_AsyncOp<"set_registers"> {
  let summary = "Gives each unit of a warpgroup this many registers.";
  let arguments = (ins I32Attr:$count);
  let assemblyFormat = "$count attr-dict";
  let convergence = [{ {Level::warpgroup, "set_max_registers()"} }];
}

//===------------------------------------------------------------------------------------------===//
// Clusters and inline code
//===------------------------------------------------------------------------------------------===//

def ClusterBarrierOp : Cubist_AsyncOp<"cluster_barrier"> {
  let assemblyFormat = "attr-dict";
  let convergence = [{ {Level::cube, "Cluster::sync()"} }];
  let orders_buffers = "true";
}

def RemoteLoadOp : Cubist_AsyncOp<"remote_load"> {
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$index, I1:$guard, I32:$rank);
  let results = (outs Data:$result);
  let uniformity = "Agreement::up_to(Level::plane)";
  let origin = "read of another cube's memory";
}

def RemoteStoreOp : Cubist_AsyncOp<"remote_store"> {
  let arguments = (ins MemoryType:$memory, AnySignlessInteger:$index, I1:$guard, I32:$rank,
                       Data:$value);
}

def InlinePtxOp : Cubist_AsyncOp<"inline_ptx"> {
  let summary = "In `text`, `$k` is a lane of the result or an input. An offset follows each "
                "memory, and the two make one address.";
  let arguments = (ins StrAttr:$text, Variadic<AnyType>:$inputs);
  let results = (outs Optional<Data>:$result);
  let orders_buffers = "true";
  let origin = "inline PTX";
}
