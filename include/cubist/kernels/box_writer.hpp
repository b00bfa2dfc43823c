#pragma once

/// @file
/// The epilogue of a wgmma kernel: `stmatrix`, then TMA stores.

#include "cubist/lang/box_copy.hpp"
#include "cubist/lang/warpgroup.hpp"

namespace cubist::kernels {

/// For `BoxWriter`.
struct BoxWriterOptions {
  Type element;        ///< Of the output.
  int warpgroups = 1;  ///< How many of them write.
  /// How many strips a warpgroup may have in flight, from 1 to 64. Each takes 8 KB of shared
  /// memory.
  int buffers = 2;
};

/// Takes warpgroups' results to a tensor through TMA stores, in strips of 64 rows by 128 bytes, so
/// that the warpgroup can go on while they leave. No plane waits for another.
class CUBIST_API BoxWriter {
 public:
  /// `warpgroup` is the caller's number among those that write.
  BoxWriter(const BoxWriterOptions& options, const Index& warpgroup,
            Location where = Location::current());

  /// The columns of a strip.
  [[nodiscard]] int columns() const { return columns_; }

  /// Stages a strip in shared memory, and starts its store. `corner` is that of the strip's 64
  /// rows, in all the tensor's axes.
  void write(const Tensor<Number>& to, Coordinates corner, const WarpgroupMatrix<Number>& strip);
  /// Waits until the shared memory has been read. It must come before the end of the kernel.
  static void finish();

 private:
  int buffers_;
  int columns_;
  SharedTiles tiles_;
  Index first_;
  Index next_ = 0;
};

}  // namespace cubist::kernels
