#pragma once

/// @file
/// Quantised tensors: packed codes of 2 to 8 bits, with a scale and a zero point for each block. An
/// element's value is `(decode(code) - zero point) * scale`.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cubist/lang/divisor.hpp"
#include "cubist/lang/tensor.hpp"
#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// What a code stands for. The floats are those of the OCP's FP8 and Microscaling (MX) formats.
enum class Storage : std::uint8_t {
  i8,     ///< -128 to 127.
  u8,     ///< 0 to 255.
  i4,     ///< -8 to 7.
  u4,     ///< 0 to 15.
  i2,     ///< -2 to 1.
  u2,     ///< 0 to 3.
  e4m3,   ///< FP8, up to 448.
  e5m2,   ///< FP8, up to 57,344.
  e2m3,   ///< FP6, up to 7.5.
  e3m2,   ///< FP6, up to 28.
  e2m1,   ///< FP4, up to 6.
  ue8m0,  ///< `2^(code - 127)`, or NaN for 255: the scale of an MX block.
};

/// The bits of one code.
CUBIST_API int bits_of(Storage storage);

/// For use inside kernels: the value of the code in the low bits. The others are ignored.
CUBIST_API F32 decode(Storage storage, const U32& code);
/// For use inside kernels: the nearest code, with ties to even. It saturates, and NaN gives 0 where
/// it has no code. `ue8m0` rounds up, so that what it scales does not saturate.
CUBIST_API U32 encode(Storage storage, const F32& value);

/// For `QuantizedTensor::empty`.
struct Quantization {
  Storage storage = Storage::i8;  ///< Of the codes.
  /// The extents, along the last axes, of what shares a scale, where 0 is a whole axis: `{0}` for
  /// each row, `{32}` for MX, `{128, 128}` for squares. With none, the tensor has one scale.
  Dimensions block{};
  Type scale_type = type_of<F32>;  ///< A float type, or `U8` for `ue8m0`.
};

/// A handle to the tensors that hold quantised values.
class CUBIST_API QuantizedTensor {
 public:
  /// From existing tensors, such as a model's weights. `codes` has the values' `shape` but for its
  /// last axis, along which they are packed from the low bits of each byte up, as in ONNX. It may
  /// have any type, so that words of eight 4-bit codes serve. `block` is as in `Quantization`, and
  /// the last block of an axis may be short. `scales` and `zero_points` broadcast to the blocks.
  QuantizedTensor(Storage storage, const Dimensions& shape, const AnyTensor& codes,
                  const AnyTensor& scales, const Dimensions& block = {},
                  const std::optional<AnyTensor>& zero_points = std::nullopt);

  /// New tensors, for `quantize` to fill. Unsigned integers get zero points, of `U8`.
  static QuantizedTensor empty(const Stream& stream, const Dimensions& shape,
                               const Quantization& quantization);

  /// A view with the last two axes exchanged.
  [[nodiscard]] QuantizedTensor transposed() const;

  /// That of the values.
  [[nodiscard]] Dimensions shape() const;
  /// That of the codes.
  [[nodiscard]] Storage storage() const { return storage_; }
  /// Whether it is a view from `transposed`. The next five are those of the original.
  [[nodiscard]] bool is_transposed() const { return is_transposed_; }
  /// The shape of the values.
  [[nodiscard]] const Dimensions& stored_shape() const { return shape_; }
  /// A block's extent along each axis.
  [[nodiscard]] const Dimensions& block() const { return block_; }
  /// As `U8`.
  [[nodiscard]] const AnyTensor& codes() const { return codes_; }
  /// @{
  /// With an element for each block.
  [[nodiscard]] const AnyTensor& scales() const { return scales_; }
  [[nodiscard]] const std::optional<AnyTensor>& zero_points() const { return zero_points_; }
  /// @}
  /// Such as `i4 {4096, 11008}`.
  [[nodiscard]] std::string describe() const;

 private:
  Storage storage_;
  Dimensions shape_;
  Dimensions block_;
  AnyTensor codes_;
  AnyTensor scales_;
  std::optional<AnyTensor> zero_points_;
  bool is_transposed_ = false;
};

/// A kernel's parameter that reads a `QuantizedTensor`: `view[{i, j}]`.
class CUBIST_API QuantizedView {
 public:
  /// The launch argument.
  QuantizedView(const QuantizedTensor& tensor);

  /// The extents of the values.
  [[nodiscard]] Coordinates shape() const;
  /// A value. Out of range it is 0.
  F32 operator[](const Coordinates& at) const;
  /// `count` neighbours along the packed axis, up to 8, from a multiple of `count`. They must lie
  /// in one block and inside the tensor.
  [[nodiscard]] Vec<F32> run(const Coordinates& at, int count) const;
  /// @{
  /// Those of the block that holds a position.
  [[nodiscard]] F32 scale(const Coordinates& at) const;
  [[nodiscard]] F32 zero_point(const Coordinates& at) const;
  /// @}

 private:
  friend detail::Access;
  using lists_members = void;

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    visit(self.storage_);
    visit(self.is_transposed_);
    visit(self.words_);
    visit(self.columns_);
    visit(self.block_);
    visit(self.scales_);
    visit(self.zero_points_);
  }
  [[nodiscard]] Coordinates stored(Coordinates at) const;
  [[nodiscard]] Coordinates block_of(const Coordinates& at) const;

  Comptime<Storage> storage_;
  Comptime<bool> is_transposed_;
  Tensor<const Int> words_;
  Index columns_;
  std::vector<Divisor> block_;
  Tensor<const Number> scales_;
  std::optional<Tensor<const Number>> zero_points_;
};

/// For `quantize`.
struct QuantizeOptions {
  /// Whether the scales and zero points are given, as in ONNX's `QuantizeLinear`, and not found.
  bool keeps_scales = false;
};

/// Rounds floats to the nearest codes. A block's scale takes its largest magnitude to the largest
/// code; with zero points, the codes span its least and its greatest value, and 0.
CUBIST_API void quantize(const Stream& stream, const AnyTensor& input,
                         const QuantizedTensor& output, const QuantizeOptions& options = {});

/// Writes the values, as any float type.
CUBIST_API void dequantize(const Stream& stream, const QuantizedTensor& input,
                           const AnyTensor& output);

}  // namespace cubist::kernels
