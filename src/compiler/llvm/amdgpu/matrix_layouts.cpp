#include "compiler/llvm/amdgpu/matrix_layouts.hpp"

#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace cubist::amdgpu {
namespace {

using namespace llvm::Intrinsic;

// The layouts are those that AMD's Matrix Instruction Calculator gives for these instructions.
constexpr MatrixLayouts cdna2{.plane_size = 64,
                              .f16 = {amdgcn_mfma_f32_16x16x16f16, 2},
                              .bf16 = {amdgcn_mfma_f32_16x16x16bf16_1k, 2},
                              .int8 = {amdgcn_mfma_i32_16x16x16i8, 1},
                              .has_accumulator_registers = true};
constexpr MatrixLayouts cdna3{.plane_size = 64,
                              .f16 = {amdgcn_mfma_f32_16x16x16f16, 2},
                              .bf16 = {amdgcn_mfma_f32_16x16x16bf16_1k, 2},
                              .int8 = {amdgcn_mfma_i32_16x16x32_i8, 2},
                              .has_accumulator_registers = true};
constexpr MatrixLayouts rdna3{.plane_size = 32,
                              .f16 = {amdgcn_wmma_f32_16x16x16_f16, 4},
                              .bf16 = {amdgcn_wmma_f32_16x16x16_bf16, 4},
                              .int8 = {amdgcn_wmma_i32_16x16x16_iu8, 2},
                              .duplicates_operands = true,
                              .interleaves_accumulators = true};
constexpr MatrixLayouts rdna4{.plane_size = 32,
                              .f16 = {amdgcn_wmma_f32_16x16x16_f16, 4},
                              .bf16 = {amdgcn_wmma_f32_16x16x16_bf16, 4},
                              .int8 = {amdgcn_wmma_i32_16x16x16_iu8, 2}};

}  // namespace

MatrixTiles MatrixLayouts::describe() const {
  MatrixTiles::Bits bits{};
  std::size_t next = 0;
  const auto repeat = [&](int count, int step) {
    for (int k = 1; k < count; k *= 2) bits.at(next++) = static_cast<std::uint8_t>(k * step);
  };
  const int run = tile_size * tile_size / plane_size;
  repeat(tile_size, tile_size);
  repeat(tile_size / run, run);
  repeat(run, 1);
  // With more registers than these, LLVM 22 spills in some of the library's main kernels.
  return {.size = tile_size,
          .depth = tile_size,
          .byte_depth = 2 * tile_size,
          .opaque = true,  // it is not that of `mma.sync`
          .registers = static_cast<std::uint8_t>(has_accumulator_registers ? 240 : 180),
          .accumulator_bits = bits,
          .left_bits = bits};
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
