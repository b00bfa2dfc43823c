#pragma once

#include <span>

#include <cubist/cubist.hpp>

#include "expression.hpp"

namespace fusion {

/// Computes the expression for each element of `out`, reading each input once and keeping all
/// intermediate results in registers. There is one input for each name, of the size of `out`.
void fuse(const cubist::Device& device, const Expression& expression,
          std::span<const cubist::Buffer<float>> inputs, const cubist::Buffer<float>& out);

}  // namespace fusion
