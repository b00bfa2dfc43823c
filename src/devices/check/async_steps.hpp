#pragma once

// The operations of ir/async.td as instructions. A plane stops at one that must wait, and tries it
// again once the other planes have run.

#include <optional>
#include <variant>
#include <vector>

#include "compiler/ir/async.hpp"
#include "devices/check/operands.hpp"

namespace cubist::check {

struct CopyAsync {
  Place to, from;
  unsigned bytes;
};
struct Commit {
  ir::Pending kind;
};
struct WaitForGroups {
  ir::Pending kind;
  unsigned pending;
};
struct AsyncFence {};

struct InitBarriers {
  ArrayId array;
  unsigned count, arrivals;
  Line line;
};
struct Arrive {
  Place barrier;
  std::optional<Register> bytes, rank;
};
struct AwaitPhase {
  Place barrier;
  Register parity;
};
/// A named barrier; without an `id`, the cluster's.
struct Gather {
  std::optional<Register> id, guard;
  unsigned units;
  bool waits;
  Line line;
};

/// The index of `stage` counts bytes. With a barrier, it loads.
struct CopyBox {
  trace::BoxTensor tensor;
  std::vector<Register> corner;
  Place stage;
  std::optional<Place> barrier;
  std::optional<Register> ranks;
};

/// The indices of `a` and `b` count bytes.
struct Multiply {
  ArrayId sums;
  Place a, b;
  Register accumulates;
  detail::WarpgroupProduct shape;
  Element a_element, b_element;
};
struct StoreMatrices {
  ArrayId array;
  Register index, words;
  Line line;
};
struct SetRegisters {
  unsigned count;
  Line line;
};

struct AccessRemote {
  Place place;
  Register rank, value;
  bool stores;
};

using AsyncStep =
    std::variant<CopyAsync, Commit, WaitForGroups, AsyncFence, InitBarriers, Arrive, AwaitPhase,
                 Gather, CopyBox, Multiply, StoreMatrices, SetRegisters, AccessRemote>;

/// How the translator names what an operation uses.
struct Names {
  llvm::function_ref<Register(mlir::Value)> use;
  llvm::function_ref<Register(mlir::Value)> define;
  llvm::function_ref<ArrayId(mlir::Value)> array;
  llvm::function_ref<Line()> line;
};

/// Nothing if the operation is of another kind.
std::optional<AsyncStep> translate_async(mlir::Operation* op, const Names& names);

}  // namespace cubist::check
