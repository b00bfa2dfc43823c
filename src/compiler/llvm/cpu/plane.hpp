#pragma once

// A plane as a SIMD vector: how its values are held, and which of its lanes are active.

#include <cstdint>

#include <llvm/ADT/DenseMap.h>

#include "compiler/ir/dialect.hpp"
#include "compiler/llvm/flow.hpp"

namespace cubist::cpu {

/// One value of the kernel, across a plane.
struct Lanes {
  enum class Form : std::uint8_t {
    uniform,  ///< `value` is what every lane has.
    strided,  ///< An integer; lane `k` has `value + k * stride`, wrapping.
    varying,  ///< One vector: component 0 of all lanes, then component 1 of all, and so on.
  };

  Form form = Form::uniform;
  llvm::Value* value = nullptr;
  std::int64_t stride = 0;
  unsigned low_zeros = 0;  ///< How many low bits of an integer `value` are known to be 0.

  static Lanes uniform(llvm::Value* value);
  static Lanes varying(llvm::Value* value) { return {Form::varying, value}; }
  [[nodiscard]] bool is_uniform() const { return form == Form::uniform; }
  [[nodiscard]] bool is_varying() const { return form == Form::varying; }
  /// Another value of the same form.
  [[nodiscard]] Lanes with(llvm::Value* other) const { return {form, other, stride}; }
};

/// Which lanes are active, as a vector of `i1`; null if all are. Code runs only while at least one
/// is, so a uniform value can be computed, loaded or stored once without a test.
using Mask = llvm::Value*;

class Plane {
 public:
  Plane(lowering::Builder& builder, unsigned lane_count) : b(builder), size(lane_count) {}

  lowering::Builder& b;
  const unsigned size;
  Mask mask = nullptr;

  [[nodiscard]] Lanes operator[](mlir::Value value) const { return values_.at(value); }
  void bind(mlir::Value value, Lanes lanes) { values_[value] = lanes; }

  /// The value in varying form.
  llvm::Value* spread(Lanes lanes);
  /// The value of the first active lane.
  llvm::Value* first(Lanes lanes);
  /// The value in the form of `like`, which must be able to hold it.
  llvm::Value* convert(Lanes lanes, Lanes like) {
    return like.is_varying() ? spread(lanes) : like.is_uniform() ? first(lanes) : lanes.value;
  }

  /// 0, `step`, 2 * `step` ...
  llvm::Constant* ramp(llvm::Type* lane_type, std::int64_t step = 1) const;
  /// A vector whose element `k` is element `source(k)` of `from`.
  llvm::Value* shuffle(llvm::Value* from, unsigned length,
                       llvm::function_ref<unsigned(unsigned)> source);
  [[nodiscard]] unsigned components_in(llvm::Value* varying) const;
  llvm::Value* component(llvm::Value* varying, unsigned which);
  /// A varying scalar, or a mask, once for each of `components`.
  llvm::Value* repeat(llvm::Value* varying, unsigned components);
  /// Between varying form and the order in memory, where each lane's components stand together.
  llvm::Value* interleave(llvm::Value* varying);
  llvm::Value* deinterleave(llvm::Value* in_memory_order);
  /// The same bits of each lane as components of another type.
  llvm::Value* repack(llvm::Value* varying, llvm::Type* component_type);

  /// The active lanes for which `condition`, a varying `i1`, holds.
  Mask where(llvm::Value* condition);
  llvm::Value* blend(Mask which, llvm::Value* yes, llvm::Value* no);
  /// One bit for each lane.
  llvm::Value* bits(Mask which);
  llvm::Value* any(Mask which);
  llvm::Value* all(Mask which);
  /// Runs `body` for each lane of `which` in turn, passing state from one to the next.
  lowering::Values for_each_lane(
      Mask which, const lowering::Values& initial,
      llvm::function_ref<lowering::Values(llvm::Value* lane, const lowering::Values&)> body);

 private:
  llvm::DenseMap<mlir::Value, Lanes> values_;
};

}  // namespace cubist::cpu
