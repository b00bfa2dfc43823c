// kernels::matmul against cuBLAS on the same GPU, from the cuda, vulkan and webgpu devices.

#include <map>
#include <numbers>

#include <cubist/kernels/matmul.hpp>

#include "algorithms.hpp"
#include "cuda/blas_peer.hpp"
#include "cuda/nvrtc.hpp"
#include "matmul_case.hpp"

namespace cubist::bench {
namespace {

using enum Element;
constexpr std::array<MatmulCase, 21> cases{{
    {"matmul-bf16-1024", 0.9, bf16, 1024},
    {"matmul-bf16-2048", 0.95, bf16, 2048},
    {"matmul-bf16-4096-nn", 0.95, bf16, 4096},
    {"matmul-bf16-8192", 0.95, bf16, 8192},
    {"matmul-bf16-4096x14336x4096", 0.95, bf16, 4096, 14336, 4096},
    {"matmul-bf16-16x14336x4096", 0.9, bf16, 16, 14336, 4096},
    {"matmul-bf16-4000x3000x5000", 0.85, bf16, 4000, 3000, 5000},
    {"matmul-bf16-256x256x32768", 0.85, bf16, 256, 256, 32768},
    {"matmul-bf16-4097", 0.85, bf16, 4097},
    {.name = "matmul-bf16-4096-nt", .target = 0.85, .factor = bf16, .m = 4096, .order = "nt"},
    {.name = "matmul-bf16-4096-tn", .target = 0.85, .factor = bf16, .m = 4096, .order = "tn"},
    {.name = "matmul-bf16-4096-tt", .target = 0.85, .factor = bf16, .m = 4096, .order = "tt"},
    {.name = "matmul-bf16-4096-gelu", .target = 1, .factor = bf16, .m = 4096, .gelu = true},
    {.name = "matmul-e4m3-8192", .target = 0.9, .factor = e4m3, .m = 8192, .order = "nt"},
    {"matmul-f32-4096", 0.9, f32, 4096},
    {.name = "matmul-tf32-4096", .target = 0, .factor = tf32, .m = 4096, .order = "nt"},
    {.name = "matmul-i8-4096", .target = 0, .factor = i8, .m = 4096, .order = "nt"},
    {.name = "matmul-f16-4096", .target = 0.4, .factor = f16, .m = 4096, .backend = "vulkan"},
    {"matmul-tf32-4096", 0.4, tf32, 4096, 4096, 4096, "nt", "vulkan"},
    {.name = "matmul-f32-4096", .target = 0.5, .factor = f32, .m = 4096, .backend = "webgpu"},
    {"matmul-f32-1x14336x4096", 0.5, f32, 1, 14336, 4096, "nt", "webgpu"},
}};

struct BiasAndGelu {
  Slice<const F32> bias;

  Vec<F32> operator()(Vec<F32> x, const Index& /*batch*/, const Index& /*row*/,
                      const Index& column) const {
    x += bias.as<Vec<F32>>(x.type())[column / x.width()];
    return x * (erf(x * (1 / std::numbers::sqrt2)) + 1) * 0.5;
  }
};

/// The peer's second pass over a bf16 output, in vectors of 16 bytes.
class GeluPass {
 public:
  GeluPass(const PeerStream& stream, const std::vector<float>& bias)
      : stream_(stream), bias_(stream, bias), columns_(static_cast<unsigned>(bias.size())) {
    constexpr const char* source = R"(
      __device__ float gelu(float x) { return x * (erff(x * 0.70710678f) + 1) * 0.5f; }
      __device__ unsigned both(unsigned pair, float first, float second) {
        float low = gelu(__uint_as_float(pair << 16) + first);
        float high = gelu(__uint_as_float(pair & 0xffff0000u) + second);
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
        return pair;
      }
      extern "C" __global__ void pass(uint4* out, const float4* __restrict__ bias) {
        unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
        uint4* place = out + blockIdx.y * gridDim.x * blockDim.x + column;
        uint4 x = *place;
        float4 a = bias[2 * column], b = bias[2 * column + 1];
        *place = {both(x.x, a.x, a.y), both(x.y, a.z, a.w), both(x.z, b.x, b.y), both(x.w, b.z, b.w)};
      })";
    require(cuModuleLoadData(&module_, compile_with_nvrtc(source, stream.architecture()).data()));
    require(cuModuleGetFunction(&function_, module_, "pass"));
  }
  GeluPass(const GeluPass&) = delete;
  GeluPass& operator=(const GeluPass&) = delete;
  ~GeluPass() { cuModuleUnload(module_); }

  void operator()(CUdeviceptr out, unsigned rows) const {
    CUdeviceptr bias = bias_.address();
    std::array<void*, 2> arguments{&out, &bias};
    require(cuLaunchKernel(function_, columns_ / 8 / 256, rows, 1, 256, 1, 1, 0, stream_.get(),
                           arguments.data(), nullptr));
  }

 private:
  const PeerStream& stream_;
  PeerBuffer bias_;
  unsigned columns_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

/// The ratios of the four large products, as they are measured.
std::map<std::string, double>& large_ratios() {
  static std::map<std::string, double> ratios;
  return ratios;
}

std::vector<Row> time_case(const Device& device, const MatmulCase& c) {
  const PeerStream stream(cuda_beside(device));
  const Product p(device, c);
  kernels::MatmulOptions options{.tf32 = c.factor == tf32};
  BlasPeer blas(stream, p.a, p.b, p.out, options.tf32);
  std::optional<GeluPass> pass;
  if (c.gelu) {
    pass.emplace(stream, p.bias);
    options.epilogue = BiasAndGelu{device.upload(p.bias)};
  }
  const auto theirs = [&] {
    blas();
    if (pass) (*pass)(blas.output(), static_cast<unsigned>(c.m));
  };
  HostCopy found(p.out);
  theirs();
  blas.read_output(found);
  p.require_right("cuBLAS", found);

  std::vector<Row> rows;
  const auto ours = [&] { kernels::matmul(device, p.a, p.b, p.out, options); };
  for (const std::string& algorithm :
       algorithms_to_time(kernels::matmul_algorithms(device, p.a, p.b, p.out, options))) {
    options.algorithm = algorithm;
    Stream(device).clear(p.out.buffer());
    const double first = seconds([&] {
      warm_up(ours);
      ours();
      device.sync();
    });
    p.out.buffer().read_bytes(found.bytes());
    p.require_right("Cubist " + algorithm, found);
    const Times times =
        time_batches(batch_on(device, ours), batch_on(stream, theirs), !algorithm.empty());
    rows.push_back(throughput_row(c.name, pass ? "cuBLAS and a pass" : "cuBLAS",
                                  2.0 * static_cast<double>(c.m * c.n * c.k), times, c.target));
    rows.back().note = (algorithm.empty() ? "" : algorithm + ", ") + "first call " +
                       std::to_string(std::lround(first * 1e3)) + " ms";
    if (c.target == 0.95 && algorithm.empty()) large_ratios()[c.name] = rows.back().ratio;
  }
  if (large_ratios().size() == 4) {
    double product = 1;
    for (const auto& [name, ratio] : std::exchange(large_ratios(), {})) product *= ratio;
    const double mean = std::pow(product, 0.25);
    rows.push_back({"matmul-bf16-mean", "cuBLAS", "x", mean, 1, mean, 1,
                    "geometric, of 2048, 4096-nn, 8192 and 4096x14336x4096"});
  }
  return rows;
}

struct AddNumber {
  Comptime<float> number;

  Vec<F32> operator()(const Vec<F32>& x, const Index& /*batch*/, const Index& /*row*/,
                      const Index& /*column*/) const {
    return x + *number;
  }
};

/// A new constant in the epilogue defeats the driver's own cache too.
std::vector<Row> time_first_call(const Device& given) {
  const Device device = Device::open(given.properties().name, {.cache_folder = "off"});
  std::vector<Row> rows;
  for (const Element type : {bf16, f32}) {
    Product p(device, {"", 0, type, 3000, 5000, 2000});
    const float number = random_floats(1, 1).front();
    for (double& sum : p.expected) sum += number;
    const double taken = seconds([&] {
      kernels::matmul(device, p.a, p.b, p.out, {.epilogue = AddNumber{number}});
      device.sync();
    });
    p.require_right("Cubist", HostCopy(p.out));
    rows.push_back(budget_row(type == f32 ? "matmul-first-f32" : "matmul-first-bf16", "s", taken,
                              10, "3000x5000x2000, compiling with no cache"));
  }
  return rows;
}

const bool registered = [] {
  for (const MatmulCase& c : cases) {
    benchmarks().push_back(
        {c.name, c.backend, [&c](const Device& device) { return time_case(device, c); }});
  }
  return true;
}();
const Registration first({.name = "matmul-first", .backend = "cuda", .run = time_first_call});

}  // namespace
}  // namespace cubist::bench
