#include "compiler/llvm/amdgpu/matrix_layouts.hpp"

#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace cubist::amdgpu {
namespace {

using namespace llvm::Intrinsic;

// The layouts are those that AMD's Matrix Instruction Calculator gives for these instructions.
constexpr MatrixLayouts cdna2{.plane_size = 64,
                              .accumulator = {.count = 4, .group_step = 4, .element_step = 1},
                              .operand_copies = 1,
                              .byte_depth = 32,
                              .f16 = {amdgcn_mfma_f32_16x16x16f16, 2},
                              .bf16 = {amdgcn_mfma_f32_16x16x16bf16_1k, 2},
                              .int8 = {amdgcn_mfma_i32_16x16x16i8, 1}};
constexpr MatrixLayouts cdna3{.plane_size = 64,
                              .accumulator = {.count = 4, .group_step = 4, .element_step = 1},
                              .operand_copies = 1,
                              .byte_depth = 32,
                              .f16 = {amdgcn_mfma_f32_16x16x16f16, 2},
                              .bf16 = {amdgcn_mfma_f32_16x16x16bf16_1k, 2},
                              .int8 = {amdgcn_mfma_i32_16x16x32_i8, 2}};
constexpr MatrixLayouts rdna3{.plane_size = 32,
                              .accumulator = {.count = 8, .group_step = 1, .element_step = 2},
                              .operand_copies = 2,
                              .byte_depth = 16,
                              .f16 = {amdgcn_wmma_f32_16x16x16_f16, 8},
                              .bf16 = {amdgcn_wmma_f32_16x16x16_bf16, 8},
                              .int8 = {amdgcn_wmma_i32_16x16x16_iu8, 4}};
constexpr MatrixLayouts rdna4{.plane_size = 32,
                              .accumulator = {.count = 8, .group_step = 8, .element_step = 1},
                              .operand_copies = 1,
                              .byte_depth = 32,
                              .f16 = {amdgcn_wmma_f32_16x16x16_f16, 4},
                              .bf16 = {amdgcn_wmma_f32_16x16x16_bf16, 4},
                              .int8 = {amdgcn_wmma_i32_16x16x16_iu8, 2}};

MatrixTiles::Bits bits_of(LineLayout layout, int plane_size) {
  MatrixTiles::Bits bits{};
  std::size_t next = 0;
  const auto repeat = [&](int count, int step) {
    for (int k = 1; k < count; k *= 2) bits.at(next++) = static_cast<std::uint8_t>(k * step);
  };
  repeat(tile_size, tile_size);
  repeat(plane_size / tile_size, layout.group_step);
  repeat(layout.count, layout.element_step);
  return bits;
}

}  // namespace

LineLayout MatrixLayouts::operand(int depth) const {
  const int count = operand_copies * tile_size * depth / plane_size;
  return {.count = count, .group_step = count % depth, .element_step = 1};
}

MatrixTiles MatrixLayouts::describe() const {
  MatrixTiles tiles{.size = tile_size,
                    .depth = tile_size,
                    .byte_depth = byte_depth,
                    .opaque = true,  // it is not that of `mma.sync`
                    .operand_copies = operand_copies,
                    .accumulator_bits = bits_of(accumulator, plane_size)};
  if (operand_copies == 1) tiles.left_bits = bits_of(operand(tiles.depth), plane_size);
  return tiles;
}

const MatrixLayouts& matrix_layouts_of(Family family) {
  switch (family) {
    case Family::cdna2: return cdna2;
    case Family::cdna3:
    case Family::cdna4: return cdna3;
    case Family::rdna3: return rdna3;
    case Family::rdna4: break;
  }
  return rdna4;
}

}  // namespace cubist::amdgpu
