#include "compiler/ir/regroup.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
using mlir::Value;
using Values = llvm::SmallVector<Value>;

Values integer_lanes(Builder& b, mlir::ValueRange values) {
  Values lanes;
  for (const Value value : values) {
    for (unsigned k = 0; k < lanes_of(value.getType()); ++k) {
      const Value lane = b.lane_of(value, k);
      lanes.push_back(b.reinterpret(lane, b.getIntegerType(width_of(value))));
    }
  }
  return lanes;
}

Values cut(Builder& b, const Values& lanes, unsigned bits) {
  Values parts;
  for (const Value lane : lanes) {
    for (unsigned low = 0; low < width_of(lane); low += bits) {
      parts.push_back(
          b.resize(b.createOrFold<arith::ShRUIOp>(lane, b.constant_like(lane, low)), bits));
    }
  }
  return parts;
}

Values join(Builder& b, const Values& parts, unsigned bits) {
  Values lanes;
  unsigned low = 0;
  for (const Value part : parts) {
    const Value wide = b.resize(part, bits);
    if (low == 0) {
      lanes.push_back(wide);
    } else {
      const Value placed = b.make<arith::ShLIOp>(wide, b.constant_like(wide, low));
      lanes.back() = b.make<arith::OrIOp>(lanes.back(), placed);
    }
    low = (low + width_of(part)) % bits;
  }
  return lanes;
}

}  // namespace

Values regroup(Builder& builder, mlir::ValueRange values, mlir::Type type) {
  const unsigned bits = width_of(type);
  Values lanes = integer_lanes(builder, values);
  lanes = width_of(lanes[0]) > bits ? cut(builder, lanes, bits) : join(builder, lanes, bits);
  Values results;
  for (const Value* next = lanes.begin(); next != lanes.end();) {
    results.push_back(builder.map_lanes(builder.constant(type, 0), [&](Value zero) {
      return builder.reinterpret(*next++, zero.getType());
    }));
  }
  return results;
}

}  // namespace cubist::ir
