#pragma once

// Runs a lambda, captures and all, as a kernel over tensors of any numeric types.

#include <functional>
#include <vector>

#include <cubist/kernels/box_writer.hpp>
#include <cubist/kernels/stage_ring.hpp>
#include <cubist/lang/box_copy.hpp>
#include <cubist/lang/cluster.hpp>
#include <cubist/lang/warpgroup.hpp>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {

using Tensors = std::vector<Tensor<Number>>;
using TensorKernel = std::function<void(const Tensors&)>;

/// Launches the kernel, and waits for it.
void run_tensors(const Device& device, const Grid& grid, const std::vector<AnyTensor>& tensors,
                 const TensorKernel& kernel, bool unchecked = false);

/// A contiguous tensor with these whole numbers, which the type must hold exactly.
AnyTensor tensor_of(const Device& device, Type type, const Dimensions& shape, const Ints& values);
/// The elements of a contiguous tensor of whole numbers.
Ints ints_of(const Device& device, const AnyTensor& tensor);

}  // namespace cubist::test

/// Skips the test on a device that lacks one of `Support`'s members.
#define SKIP_WITHOUT(support) \
  if (!device.properties().target.supports.support) GTEST_SKIP() << "the device has no " #support
