#pragma once

// Random arguments for attention, and its results in double precision.

#include <cubist/kernels/attention.hpp>

#include "support/tensors.hpp"

namespace cubist::test {

struct AttentionSizes {
  int batches = 1;
  int heads = 1;
  int key_heads = heads;
  int queries = 1;
  int keys = queries;
  int size = 16;
  int value_size = size;
};

struct AttentionCall {
  TestTensor q;
  TestTensor k;
  TestTensor v;
  TestTensor out;
  kernels::AttentionOptions options;
};

/// The queries are large enough that a few keys stand out.
AttentionCall call_of(const Device& device, Type type, AttentionSizes s,
                      const kernels::AttentionOptions& options = {});

struct Expected {
  Reals results;
  Reals tolerances;
};

Expected reference(const AttentionCall& c);

}  // namespace cubist::test
