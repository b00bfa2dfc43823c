// Six of the everyday programs' kernels in ISPC. Each does a range of rows, planes or elements.

typedef float<3> float3;

static inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline float blend(float a, float b, float t) { return a + t * (b - a); }

export void stream_and_collide(uniform const float cells[], uniform float out[], uniform int width,
                               uniform int height, uniform int first, uniform int last) {
  uniform const int along_x[] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
  uniform const int along_y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  for (uniform int y = first; y < min(last, height); ++y) {
    foreach (x = 0 ... width) {
      float f[9];
      float density = 0, u = 0, v = 0;
#pragma unroll
      for (uniform int k = 0; k < 9; ++k) {
        const int column = min(max(x - along_x[k], 0), width - 1);
        const int row = min(max(y - along_y[k], 0), height - 1);
        f[k] = cells[9 * (row * width + column) + k];
        density += f[k];
        u += f[k] * along_x[k];
        v += f[k] * along_y[k];
      }
      u /= density;
      v /= density;
#pragma unroll
      for (uniform int k = 0; k < 9; ++k) {
        uniform const float weight = k == 0 ? 4.0f / 9 : k < 5 ? 1.0f / 9 : 1.0f / 36;
        const float speed = 3 * (u * along_x[k] + v * along_y[k]);
        const float settled =
            weight * density * (1 + speed + 0.5f * speed * speed - 1.5f * (u * u + v * v));
        out[9 * (y * width + x) + k] = f[k] + 1.2f * (settled - f[k]);
      }
    }
  }
}

export void diffuse(uniform const float heat[], uniform float out[], uniform int n,
                    uniform int first, uniform int last) {
  for (uniform int z = max(first, 1); z < min(last, n - 1); ++z) {
    for (uniform int y = 1; y < n - 1; ++y) {
      foreach (x = 1 ... n - 1) {
        const int i = (z * n + y) * n + x;
        out[i] = 0.4f * heat[i] + 0.1f * (heat[i - 1] + heat[i + 1] + heat[i - n] + heat[i + n] +
                                          heat[i - n * n] + heat[i + n * n]);
      }
    }
  }
}

export void smooth(uniform const float image[], uniform float out[], uniform int width,
                   uniform int height, uniform int radius, uniform int first, uniform int last) {
  for (uniform int y = first; y < min(last, height); ++y) {
    foreach (x = 0 ... width) {
      const float centre = image[y * width + x];
      float sum = 0, weights = 0;
      for (uniform int down = -radius; down < radius + 1; ++down) {
        for (uniform int right = -radius; right < radius + 1; ++right) {
          const int row = min(max(y + down, 0), height - 1);
          const int column = min(max(x + right, 0), width - 1);
          const float other = image[row * width + column];
          const float weight =
              exp(-0.05f * (right * right + down * down) - 8 * (other - centre) * (other - centre));
          sum += weight * other;
          weights += weight;
        }
      }
      out[y * width + x] = sum / weights;
    }
  }
}

struct Node {
  float low[3];
  int left;
  float high[3];
  int right;
};

export void cast_rays(uniform const Node nodes[], uniform float depths[], uniform int side,
                      uniform int first_row, uniform int last_row) {
  for (uniform int y = first_row; y < min(last_row, side); ++y) {
    foreach (x = 0 ... side) {
      const float3 from = {0, 0, -3};
      float3 along = {(x + 0.5f) / side - 0.5f, (y + 0.5f) / side - 0.5f, 1};
      along *= rsqrt(dot(along, along));
      const float3 inverse = 1 / along;
      int stack[32];
      int top = 1;
      stack[0] = 0;
      float nearest = 10;
      while (top > 0) {
        const Node node = nodes[stack[--top]];
        const float3 low = {node.low[0], node.low[1], node.low[2]};
        const float3 high = {node.high[0], node.high[1], node.high[2]};
        const float3 a = (low - from) * inverse, b = (high - from) * inverse;
        const float3 first = {min(a.x, b.x), min(a.y, b.y), min(a.z, b.z)};
        const float3 last = {max(a.x, b.x), max(a.y, b.y), max(a.z, b.z)};
        const float enters = max(max(first.x, first.y), first.z);
        const float leaves = min(min(last.x, last.y), min(last.z, nearest));
        if (enters > leaves) continue;
        if (node.left < 0) {
          const float3 centre = 0.5f * (low + high) - from;
          const float radius = 0.5f * (high.x - low.x);
          const float closest = dot(centre, along);
          const float3 miss = centre - along * closest;
          const float overlap = radius * radius - dot(miss, miss);
          if (overlap > 0) nearest = min(nearest, closest - sqrt(overlap));
        } else {
          stack[top++] = node.right;
          stack[top++] = node.left;
        }
      }
      depths[y * side + x] = nearest;
    }
  }
}

static inline float row(uniform const unsigned int8 voxels[], int k, float share) {
  return blend((int)voxels[k], (int)voxels[k + 1], share);
}

export void march(uniform const unsigned int8 voxels[], uniform float image[], uniform int n,
                  uniform int side, uniform int first, uniform int last) {
  for (uniform int y = first; y < min(last, side); ++y) {
    foreach (x = 0 ... side) {
      uniform const float scale = (uniform float)(n - 2) / side;
      float3 at = {0.7f * scale * x, 0.7f * scale * y, 0};
      const float3 step = {0.25f, 0.125f, 1};
      float light = 0, clearness = 1;
      while (at.z < n - 2 && clearness > 0.01f) {
        const float3 corner = {floor(at.x), floor(at.y), floor(at.z)};
        const float3 share = at - corner;
        const int i = ((int)corner.z * n + (int)corner.y) * n + (int)corner.x;
        const float density = blend(
            blend(row(voxels, i, share.x), row(voxels, i + n, share.x), share.y),
            blend(row(voxels, i + n * n, share.x), row(voxels, i + n * n + n, share.x), share.y),
            share.z);
        const float opacity = min(max((density - 100) * 0.0002f, 0.0f), 1.0f);
        light += clearness * opacity * density * (1.0f / 255);
        clearness *= 1 - opacity;
        at += step;
      }
      image[y * side + x] = light;
    }
  }
}

static inline float draw(unsigned int& state) {
  state = state * 1664525u + 1013904223u;
  return ((int)(state >> 8) + 0.5f) * 0x1p-24f;
}

export void price(uniform const float noise[], uniform float prices[], uniform int steps,
                  uniform int n, uniform int first, uniform int last) {
  foreach (i = first ... min(last, n)) {
    unsigned int state = (unsigned int)i * 747796405u + 1;
    float stock = 100 + 10 * noise[i], sum = 0;
    for (uniform int step = 0; step < steps; ++step) {
      const float radius = sqrt(-2 * log(draw(state)));
      stock *= exp(0.0005f + 0.02f * radius * cos(6.2831853f * draw(state)));
      sum += stock;
    }
    prices[i] = max(sum / steps - 90, 0.0f);
  }
}
