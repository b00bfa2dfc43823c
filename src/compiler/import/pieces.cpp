// The part of Operations that accesses elements which may be misaligned: whole where the address
// allows it, and otherwise piece by piece.

#include "compiler/import/operations.hpp"
#include "compiler/ir/regroup.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

/// Never a 64-bit integer, which a target may lack.
mlir::Type piece_type(Builder& b, std::uint64_t bytes) {
  return bytes <= 4 ? b.getIntegerType(bytes * 8) : with_lanes(b.getI32Type(), bytes / 4);
}

}  // namespace

/// Whether that would be any faster than in pieces.
bool Operations::may_be_whole(const Address& address) {
  return !address.is_seldom_whole && alignment_of(address.memory) > address.piece_bytes;
}

std::pair<Operations::Address, Value> Operations::as_whole(const Address& address,
                                                           std::uint64_t bytes) {
  if (address.piece_bytes == 0) return {address, b_.boolean(true)};
  const Value mask = b_.constant_like(address.index, (bytes / address.piece_bytes) - 1);
  const Value excess = b_.make<arith::AndIOp>(address.index, mask);
  return {{address.memory, scale(address.index, address.piece_bytes, bytes), address.guard},
          b_.compare(Builder::Predicate::eq, excess, b_.constant_like(excess, 0))};
}

Operations::Address Operations::whole_address_of(trace::OpId place) {
  const Address address = address_of(place);
  if (address.piece_bytes == 0) return address;
  const std::uint64_t bytes = bytes_of(type_of(record_[place].type));
  const Value offset = scale(address.index, address.piece_bytes, 1);
  b_.make<ExpectAlignedOp>(
      address.memory, b_.select(address.guard, offset, b_.constant_like(offset, 0)), bytes, true);
  auto [whole, is_whole] = as_whole(address, bytes);
  whole.guard = b_.make<arith::AndIOp>(whole.guard, is_whole);
  return whole;
}

Value Operations::load(const Address& address, mlir::Type type) {
  if (address.piece_bytes == 0)
    return b_.make<LoadOp>(type, address.memory, address.index, address.guard);
  const auto in_pieces = [&] {
    llvm::SmallVector<Value> pieces;
    for (std::uint64_t k = 0; k < bytes_of(type) / address.piece_bytes; ++k) {
      const Value index = b_.make<arith::AddIOp>(address.index, b_.constant_like(address.index, k));
      pieces.push_back(
          load({address.memory, index, address.guard}, piece_type(b_, address.piece_bytes)));
    }
    return regroup(b_, pieces, type)[0];
  };
  if (!may_be_whole(address)) return in_pieces();
  const auto [whole, is_whole] = as_whole(address, bytes_of(type));
  const Value result = b_.variable(type);
  b_.branch(
      is_whole, [&] { b_.set(result, load(whole, type)); }, [&] { b_.set(result, in_pieces()); });
  return b_.get(result);
}

void Operations::store(const Address& address, Value value) {
  if (address.piece_bytes == 0) {
    b_.make<StoreOp>(address.memory, address.index, address.guard, value);
    return;
  }
  const auto in_pieces = [&] {
    for (const auto [k, piece] :
         llvm::enumerate(regroup(b_, value, piece_type(b_, address.piece_bytes)))) {
      const Value index = b_.make<arith::AddIOp>(address.index, b_.constant_like(address.index, k));
      store({address.memory, index, address.guard}, piece);
    }
  };
  if (!may_be_whole(address)) return in_pieces();
  const auto [whole, is_whole] = as_whole(address, bytes_of(value.getType()));
  b_.branch(is_whole, [&] { store(whole, value); }, in_pieces);
}

}  // namespace cubist::ir
