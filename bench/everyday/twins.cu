// The everyday programs' kernels as their authors would write them in CUDA.

#include <cuda_runtime.h>

namespace {

__device__ unsigned position() { return (blockIdx.x * blockDim.x) + threadIdx.x; }
__device__ int position_y() { return (blockIdx.y * blockDim.y) + threadIdx.y; }
__device__ int position_z() { return (blockIdx.z * blockDim.z) + threadIdx.z; }

__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 operator*(float3 a, float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ float3 operator*(float3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ float dot(float3 a, float3 b) { return (a.x * b.x) + (a.y * b.y) + (a.z * b.z); }
__device__ float3 xyz(float4 a) { return {a.x, a.y, a.z}; }
__device__ float blend(float a, float b, float t) { return a + (t * (b - a)); }

constexpr int letters = 256;
constexpr int features = 16;

}  // namespace

struct Particle {
  float x, y, u, v;
};

struct Node {
  float3 low;
  int left;
  float3 high;
  int right;
};

#define KERNEL extern "C" __global__ void

KERNEL multiply_sparse(const unsigned* starts, const unsigned* columns, const double* values,
                       const double* x, double* y, unsigned n) {
  const unsigned row = position();
  if (row >= n) return;
  double sum = 0;
  for (unsigned k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

KERNEL dot_products(const double* a, const double* b, double* sums, unsigned slot, unsigned n) {
  __shared__ double partial[256];
  const unsigned own = threadIdx.x;
  double sum = 0;
  for (unsigned i = position(); i < n; i += gridDim.x * 256) sum += a[i] * b[i];
  partial[own] = sum;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (own < half) partial[own] += partial[own + half];
  }
  if (own == 0) sums[slot + blockIdx.x] = partial[0];
}

KERNEL descend(const double* dots, const double* p, const double* q, double* x, double* r,
               unsigned step, unsigned n) {
  const unsigned i = position();
  if (i >= n) return;
  const double alpha = dots[2 * step] / dots[(2 * step) + 1];
  x[i] += alpha * p[i];
  r[i] -= alpha * q[i];
}

KERNEL turn(const double* dots, const double* r, double* p, unsigned step, unsigned n) {
  const unsigned i = position();
  if (i < n) p[i] = r[i] + (dots[(2 * step) + 2] / dots[2 * step] * p[i]);
}

KERNEL deposit(const Particle* particles, float* cells, int side, unsigned n) {
  const unsigned i = position();
  if (i >= n) return;
  const Particle p = particles[i];
  const float x = fminf(fmaxf(p.x + (0.5F * p.u), 0.0F), side - 1.01F);
  const float y = fminf(fmaxf(p.y + (0.5F * p.v), 0.0F), side - 1.01F);
  const int column = x, row = y;
  const float right = x - column, down = y - row;
  for (int k = 0; k < 4; ++k) {
    const float weight = (k % 2 != 0 ? right : 1 - right) * (k / 2 != 0 ? down : 1 - down);
    const int cell = 3 * (((row + (k / 2)) * side) + column + (k % 2));
    atomicAdd(&cells[cell], weight);
    atomicAdd(&cells[cell + 1], weight * p.u);
    atomicAdd(&cells[cell + 2], weight * p.v);
  }
}

KERNEL stream_and_collide(const float* in, float* out, int width, int height) {
  const int along_x[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, along_y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  const int x = position(), y = position_y();
  if (x >= width || y >= height) return;
  float f[9];
  float density = 0, u = 0, v = 0;
  for (int k = 0; k < 9; ++k) {
    const int column = min(max(x - along_x[k], 0), width - 1);
    const int row = min(max(y - along_y[k], 0), height - 1);
    f[k] = in[(9 * ((row * width) + column)) + k];
    density += f[k];
    u += f[k] * along_x[k];
    v += f[k] * along_y[k];
  }
  u /= density;
  v /= density;
  for (int k = 0; k < 9; ++k) {
    const float weight = k == 0 ? 4.0F / 9 : k < 5 ? 1.0F / 9 : 1.0F / 36;
    const float speed = 3 * ((u * along_x[k]) + (v * along_y[k]));
    const float settled =
        weight * density * (1 + speed + (0.5F * speed * speed) - (1.5F * ((u * u) + (v * v))));
    out[(9 * ((y * width) + x)) + k] = f[k] + (1.2F * (settled - f[k]));
  }
}

KERNEL attract(const float4* bodies, float3* pulls, unsigned n) {
  __shared__ float4 tile[256];
  const float3 own = xyz(bodies[position()]);
  float3 pull{};
  for (unsigned first = 0; first < n; first += 256) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 256; ++k) {
      const float4 other = tile[k];
      const float3 apart = xyz(other) - own;
      const float nearness = rsqrtf(dot(apart, apart) + 0.01F);
      pull = pull + (apart * (other.w * nearness * nearness * nearness));
    }
    __syncthreads();
  }
  pulls[position()] = pull;
}

KERNEL diffuse(const float* in, float* out, int n) {
  const int x = position(), y = position_y(), z = position_z();
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  const int i = (((z * n) + y) * n) + x;
  out[i] =
      (0.4F * in[i]) +
      (0.1F * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - (n * n)] + in[i + (n * n)]));
}

KERNEL smooth(const float* in, float* out, int width, int height, int radius) {
  const int x = position(), y = position_y();
  if (x >= width || y >= height) return;
  const float centre = in[(y * width) + x];
  float sum = 0, weights = 0;
  for (int down = -radius; down < radius + 1; ++down) {
    for (int right = -radius; right < radius + 1; ++right) {
      const int row = min(max(y + down, 0), height - 1), column = min(max(x + right, 0), width - 1);
      const float other = in[(row * width) + column];
      const float weight = expf((-0.05F * ((right * right) + (down * down))) -
                                (8 * (other - centre) * (other - centre)));
      sum += weight * other;
      weights += weight;
    }
  }
  out[(y * width) + x] = sum / weights;
}

KERNEL cast_rays(const Node* nodes, float* depths, int side) {
  const int x = position(), y = position_y();
  if (x >= side || y >= side) return;
  const float3 from{0, 0, -3};
  float3 along{((x + 0.5F) / side) - 0.5F, ((y + 0.5F) / side) - 0.5F, 1};
  along = along * rsqrtf(dot(along, along));
  const float3 inverse{1 / along.x, 1 / along.y, 1 / along.z};
  int stack[32];
  int top = 1;
  stack[0] = 0;
  float nearest = 10;
  while (top > 0) {
    const Node node = nodes[stack[--top]];
    const float3 a = (node.low - from) * inverse, b = (node.high - from) * inverse;
    const float3 first{fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z)};
    const float3 last{fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z)};
    const float enters = fmaxf(fmaxf(first.x, first.y), first.z);
    const float leaves = fminf(fminf(last.x, last.y), fminf(last.z, nearest));
    if (enters > leaves) continue;
    if (node.left < 0) {
      const float3 centre = ((node.low + node.high) * 0.5F) - from;
      const float radius = 0.5F * (node.high.x - node.low.x);
      const float closest = dot(centre, along);
      const float3 miss = centre - (along * closest);
      const float overlap = (radius * radius) - dot(miss, miss);
      if (overlap > 0) nearest = fminf(nearest, closest - sqrtf(overlap));
    } else {
      stack[top++] = node.right;
      stack[top++] = node.left;
    }
  }
  depths[(y * side) + x] = nearest;
}

KERNEL march(const unsigned char* voxels, float* image, int n, int side) {
  const int x = position(), y = position_y();
  if (x >= side || y >= side) return;
  const float scale = float(n - 2) / side;
  float3 at{0.7F * scale * x, 0.7F * scale * y, 0};
  float light = 0, clearness = 1;
  while (at.z < n - 2 && clearness > 0.01F) {
    const float3 corner{floorf(at.x), floorf(at.y), floorf(at.z)}, share = at - corner;
    const int i = (((int(corner.z) * n) + int(corner.y)) * n) + int(corner.x);
    const auto row = [&](int k) { return blend(voxels[k], voxels[k + 1], share.x); };
    const float density = blend(blend(row(i), row(i + n), share.y),
                                blend(row(i + (n * n)), row(i + (n * n) + n), share.y), share.z);
    const float opacity = fminf(fmaxf((density - 100) * 0.0002F, 0.0F), 1.0F);
    light += clearness * opacity * density * (1.0F / 255);
    clearness *= 1 - opacity;
    at = at + float3{0.25F, 0.125F, 1};
  }
  image[(y * side) + x] = light;
}

KERNEL align(const unsigned char* queries, const unsigned char* targets, int* scores) {
  __shared__ int diagonals[3 * (letters + 1)];
  __shared__ unsigned char target[letters];
  const int row = threadIdx.x;
  const unsigned char own = queries[position()];
  target[row] = targets[position()];
  for (int k = row; k < 3 * (letters + 1); k += letters) diagonals[k] = 0;
  int best = 0, before = 0, last = letters + 1, next = 2 * (letters + 1);
  for (int step = 0; step < (2 * letters) - 1; ++step) {
    __syncthreads();
    const int column = step - row;
    if (column >= 0 && column < letters) {
      const int matched = diagonals[before + row] + (own == target[column] ? 2 : -1);
      const int gap = max(diagonals[last + row], diagonals[last + row + 1]) - 1;
      const int score = max(max(matched, gap), 0);
      diagonals[next + row + 1] = score;
      best = max(best, score);
    }
    const int oldest = before;
    before = last;
    last = next;
    next = oldest;
  }
  atomicMax(&scores[blockIdx.x], best);
}

KERNEL expand(const unsigned* starts, const unsigned* edges, unsigned* levels,
              const unsigned* frontier, unsigned* next, unsigned* found, unsigned level,
              unsigned count) {
  const unsigned i = position();
  if (i >= count) return;
  const unsigned node = frontier[i];
  for (unsigned k = starts[node]; k < starts[node + 1]; ++k) {
    const unsigned other = edges[k];
    if (atomicMin(&levels[other], level) > level) next[atomicAdd(found, 1)] = other;
  }
}

KERNEL price(const float* noise, float* prices, int steps, unsigned n) {
  const unsigned i = position();
  if (i >= n) return;
  unsigned state = (i * 747796405U) + 1;
  const auto uniform = [&] {
    state = (state * 1664525U) + 1013904223U;
    return ((state >> 8) + 0.5F) * 0x1p-24F;
  };
  float stock = 100 + (10 * noise[i]), sum = 0;
  for (int step = 0; step < steps; ++step) {
    const float radius = sqrtf(-2 * logf(uniform()));
    stock *= expf(0.0005F + (0.02F * radius * cosf(6.2831853F * uniform())));
    sum += stock;
  }
  prices[i] = fmaxf((sum / steps) - 90, 0.0F);
}

KERNEL assign(const float* points, const float* centres, float* distances, int clusters,
              unsigned n) {
  const unsigned i = position();
  if (i >= n) return;
  float point[features];
  for (int k = 0; k < features; ++k) point[k] = points[(features * i) + k];
  float least = 1e30F;
  for (int cluster = 0; cluster < clusters; ++cluster) {
    float squares = 0;
    for (int k = 0; k < features; ++k) {
      const float apart = point[k] - centres[(features * cluster) + k];
      squares += apart * apart;
    }
    least = fminf(least, squares);
  }
  distances[i] = least;
}
