// The kernels of cpu/gpu_style_kernels.hpp, statement for statement, for PoCL.

#define PARAMETERS __global const float *restrict in, __global float *restrict out, uint n

__kernel void nbody(PARAMETERS) {
  __local float4 tile[256];
  size_t i = get_global_id(0);
  size_t unit = get_local_id(0);
  float x = in[i], y = in[n + i], z = in[2 * n + i];
  float ax = 0, ay = 0, az = 0;
  for (size_t first = 0; first < n; first += 256) {
    size_t j = first + unit;
    tile[unit] = (float4)(in[j], in[n + j], in[2 * n + j], in[3 * n + j]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 256; ++k) {
      float4 other = tile[k];
      float dx = other.x - x, dy = other.y - y, dz = other.z - z;
      float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      float pull = other.w * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[i] = ax;
  out[n + i] = ay;
  out[2 * n + i] = az;
}

__kernel void mandelbrot(PARAMETERS) {
  size_t column = get_global_id(0), row = get_global_id(1);
  if (column >= n || row >= n) return;
  float cx = in[0] + in[2] * (float)(uint)column, cy = in[1] + in[2] * (float)(uint)row;
  float x = 0, y = 0;
  int steps = 0;
  while (x * x + y * y < 4 && steps < 256) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
    steps += 1;
  }
  out[row * n + column] = (float)steps;
}

float normal_share(float d) {
  float k = 1 / (1 + 0.2316419f * fabs(d));
  float series =
      k * (0.31938153f +
           k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  if (d > 0) tail = 1 - tail;
  return tail;
}

__kernel void black_scholes(PARAMETERS) {
  size_t i = get_global_id(0);
  if (i >= n) return;
  float price = in[i], strike = in[n + i], years = in[2 * n + i];
  float spread = 0.3f * sqrt(years);
  float d = (log(price / strike) + 0.065f * years) / spread;
  float first = normal_share(d), second = normal_share(d - spread);
  float discounted = strike * exp(-0.02f * years);
  out[i] = price * first - discounted * second;
  out[n + i] = discounted * (1 - second) - price * (1 - first);
}

__kernel void stencil(PARAMETERS) {
  size_t x = get_global_id(0), y = get_global_id(1);
  if (x == 0 || y == 0 || x >= n - 1 || y >= n - 1) return;
  size_t i = y * n + x;
  out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__kernel void tiled_matmul(PARAMETERS) {
  __local float a[256], b[256];
  size_t x = get_local_id(0), y = get_local_id(1);
  size_t column = get_global_id(0), row = get_global_id(1);
  float total = 0;
  for (size_t first = 0; first < n; first += 16) {
    a[y * 16 + x] = in[row * n + first + x];
    b[y * 16 + x] = in[(n + first + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) total += a[y * 16 + k] * b[k * 16 + x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[row * n + column] = total;
}

__kernel void tree_reduction(PARAMETERS) {
  __local float sums[256];
  size_t unit = get_local_id(0);
  sums[unit] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t half_way = 128; half_way > 0; half_way >>= 1) {
    if (unit < half_way) sums[unit] += sums[unit + half_way];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (unit == 0) out[get_group_id(0)] = sums[0];
}

__kernel void histogram(__global const uint *restrict in, __global uint *restrict out, uint n) {
  __local uint counts[256];
  size_t unit = get_local_id(0);
  counts[unit] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t i = get_global_id(0); i < n; i += get_global_size(0))
    atomic_inc(&counts[in[i] >> 8 & 255]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&out[unit], counts[unit]);
}
