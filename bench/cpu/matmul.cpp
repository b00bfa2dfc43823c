// The library's matrix product, against OpenBLAS.

#include <dlfcn.h>

#include <cubist/kernels/matmul.hpp>

#include "cpu/peers.hpp"
#include "data.hpp"

namespace cubist::bench {
namespace {

constexpr int side = 2048;
constexpr std::size_t count = std::size_t{side} * side;

void* open_openblas(const Device& device) {
  // It takes a processor that is newer than itself for a Pentium 4.
  const int simd_bytes = device.properties().target.simd_bytes;
  if (simd_bytes >= 32) setenv("OPENBLAS_CORETYPE", simd_bytes == 64 ? "SkylakeX" : "Haswell", 0);
  // Its idle threads spin for 2^28 cycles otherwise, which is into the other side's turn.
  setenv("OPENBLAS_THREAD_TIMEOUT", "24", 0);
  void* library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (library == nullptr) throw Skipped("OpenBLAS is not installed");
  return library;
}

std::vector<Row> beside_openblas(const Device& device) {
  void* library = open_openblas(device);
  using Sgemm = void(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                     const float* a, int a_stride, const float* b, int b_stride, float beta,
                     float* out, int out_stride);
  auto* sgemm = reinterpret_cast<Sgemm*>(dlsym(library, "cblas_sgemm"));
  auto* configuration = reinterpret_cast<const char* (*)()>(dlsym(library, "openblas_get_config"));
  constexpr int row_major = 101;
  constexpr int as_it_is = 111;

  const PeerArray a(random_floats(count, 1));
  const PeerArray b(random_floats(count, 1));
  const PeerArray peer_out(a.span());
  const auto matrix = [&](const PeerArray& values) {
    return AnyTensor(device.upload(values.span()), {side, side});
  };
  const AnyTensor out = matrix(a);
  const auto ours = [&, left = matrix(a), right = matrix(b)] {
    kernels::matmul(device, left, right, out);
    device.sync();
  };
  const auto theirs = [&] {
    sgemm(row_major, as_it_is, as_it_is, side, side, side, 1, a.data(), side, b.data(), side, 0,
          peer_out.data(), side);
  };

  ours();
  theirs();
  require_close("Cubist", out.buffer().as<float>().read(), 1e-3,
                [&](std::size_t i) { return peer_out.data()[i]; });
  const Times times = time_beside(ours, theirs);
  const double operations = 2.0 * count * side;
  return {{.name = "openblas-matmul",
           .peer = "OpenBLAS",
           .unit = "GF/s",
           .ours = operations / times.ours / 1e9,
           .theirs = operations / times.theirs / 1e9,
           .ratio = times.theirs / times.ours,
           .target = 0.85,
           .note = configuration()}};
}

const Registration row({.name = "openblas-matmul", .backend = "cpu", .run = beside_openblas});

}  // namespace
}  // namespace cubist::bench
