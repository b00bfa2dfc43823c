// A sparse solver, particles in cells, a lattice Boltzmann fluid, gravity, and heat.

#include <random>

#include "data.hpp"
#include "everyday/programs.hpp"

namespace cubist::bench {
namespace {

void multiply_sparse(Slice<const U32> starts, Slice<const U32> columns, Slice<const F64> values,
                     Slice<const F64> x, Slice<F64> y, U32 n) {
  const Index row = absolute_pos();
  if_ (row >= n) return;
  F64 sum;
  for (const U32 k : range(starts[row], starts[row + 1])) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

void dot_products(Slice<const F64> a, Slice<const F64> b, Slice<F64> sums, U32 slot, U32 n) {
  const auto partial = shared<F64>(256);
  const Index own = unit_pos();
  F64 sum;
  for (const Index i : range(absolute_pos(), n, cube_count() * 256)) sum += a[i] * b[i];
  partial[own] = sum;
  for (int half = 128; half > 0; half /= 2) {
    sync_cube();
    if_ (own < half) partial[own] += partial[own + half];
  }
  if_ (own == 0) sums[slot + cube_pos()] = partial[0];
}

void descend(Slice<const F64> dots, Slice<const F64> p, Slice<const F64> q, Slice<F64> x,
             Slice<F64> r, U32 step, U32 n) {
  const Index i = absolute_pos();
  if_ (i >= n) return;
  const F64 alpha = dots[2 * step] / dots[(2 * step) + 1];
  x[i] += alpha * p[i];
  r[i] -= alpha * q[i];
}

void turn(Slice<const F64> dots, Slice<const F64> r, Slice<F64> p, U32 step, U32 n) {
  const Index i = absolute_pos();
  if_ (i < n) p[i] = r[i] + (dots[(2 * step) + 2] / dots[2 * step] * p[i]);
}

/// Conjugate gradients, on a 27-point stencil in CSR form.
Placement solver(bool is_large) {
  const int side = is_large ? 96 : 24;
  const auto n = static_cast<unsigned>(side * side * side);
  std::vector<unsigned> starts{0}, columns;
  std::vector<double> values;
  for (int row = 0; std::cmp_less(row, n); ++row) {
    for (int k = 0; k < 27; ++k) {
      const int column = row + (k % 3) - 1 + (side * ((k / 3 % 3) - 1 + (side * ((k / 9) - 1))));
      if (column < 0 || std::cmp_greater_equal(column, n)) continue;
      columns.push_back(column);
      values.push_back(column == row ? 27 : -1);
    }
    starts.push_back(columns.size());
  }
  const std::vector<float> noise = random_floats(n, 1);
  return [=, right = std::vector<double>(noise.begin(), noise.end())](const Side& on) -> Instance {
    constexpr unsigned steps = 8, cubes = 1024;
    const Device& device = on.device;
    const auto rows = device.upload(starts), places = device.upload(columns);
    const auto matrix = device.upload(values), b = device.upload(right);
    const auto x = device.empty<double>(n), r = device.empty<double>(n);
    const auto p = device.empty<double>(n), q = device.empty<double>(n);
    const auto sums = device.empty<double>(cubes), dots = device.empty<double>((2 * steps) + 1);
    const auto ones = device.upload(std::vector<double>(cubes, 1));
    const auto dot = [=](const Buffer<double>& u, const Buffer<double>& v, unsigned slot) {
      on.run<dot_products>("dot_products", {cubes, 256}, u, v, sums, 0U, n);
      on.run<dot_products>("dot_products", {1, 256}, sums, ones, dots, slot, cubes);
    };
    const auto work = [=] {
      const Stream stream(on.device);
      stream.clear(x);
      stream.copy(b, r);
      stream.copy(b, p);
      dot(r, r, 0);
      for (unsigned step = 0; step < steps; ++step) {
        on.run<multiply_sparse>("multiply_sparse", cover(n), rows, places, matrix, p, q, n);
        dot(p, q, (2 * step) + 1);
        on.run<descend>("descend", cover(n), dots, p, q, x, r, step, n);
        dot(r, r, (2 * step) + 2);
        on.run<turn>("turn", cover(n), dots, r, p, step, n);
      }
    };
    return {work, as_floats(x)};
  };
}

struct HostParticle {
  float x, y, u, v;
};
struct Particle {
  F32 x, y, u, v;
};

void deposit(Slice<const Particle> particles, Slice<Atomic<F32>> cells, I32 side, U32 n) {
  const Index i = absolute_pos();
  if_ (i >= n) return;
  const Particle p = particles[i];
  const F32 x = fminf(fmaxf(p.x + (0.5F * p.u), 0.0F), F32(side) - 1.01F);
  const F32 y = fminf(fmaxf(p.y + (0.5F * p.v), 0.0F), F32(side) - 1.01F);
  const I32 column(x), row(y);
  const F32 right = x - F32(column), down = y - F32(row);
  for (int k = 0; k < 4; ++k) {
    const F32 weight = (k % 2 != 0 ? right : 1 - right) * (k / 2 != 0 ? down : 1 - down);
    const I32 cell = 3 * (((row + (k / 2)) * side) + column + (k % 2));
    cells[cell].fetch_add(weight);
    cells[cell + 1].fetch_add(weight * p.u);
    cells[cell + 2].fetch_add(weight * p.v);
  }
}

/// Particle in cell: each adds its mass and momentum to four cells.
Placement particles(bool is_large) {
  const int side = is_large ? 1024 : 128;
  const auto n = static_cast<unsigned>(4 * side * side);
  const std::vector<float> noise = random_floats(4 * std::size_t{n}, 1);
  std::vector<HostParticle> all(n);
  for (std::size_t k = 0; k < n; ++k) {
    const std::size_t row = k / 4 / side;
    all[k] = {static_cast<float>(k / 4 % side) + (8 * noise[4 * k]),
              static_cast<float>(row) + (8 * noise[(4 * k) + 1]), noise[(4 * k) + 2],
              noise[(4 * k) + 3]};
  }
  return [=](const Side& on) -> Instance {
    const auto in = on.device.upload(all);
    const auto cells = on.device.empty<float>(std::size_t{3} * side * side);
    const auto work = [=] {
      Stream(on.device).clear(cells);
      on.run<deposit>("deposit", cover(n), in, cells, side, n);
    };
    return {work, as_floats(cells)};
  };
}

void stream_and_collide(Slice<const F32> in, Slice<F32> out, I32 width, I32 height) {
  constexpr std::array along_x{0, 1, 0, -1, 0, 1, -1, -1, 1}, along_y{0, 0, 1, 0, -1, 1, 1, -1, -1};
  const I32 x(absolute_pos_x()), y(absolute_pos_y());
  if_ (x >= width || y >= height) return;
  std::array<F32, 9> f;
  F32 density, u, v;
  for (int k = 0; k < 9; ++k) {
    const I32 column = min(max(x - along_x[k], 0), width - 1);
    const I32 row = min(max(y - along_y[k], 0), height - 1);
    f[k] = in[(9 * ((row * width) + column)) + k];
    density += f[k];
    u += f[k] * along_x[k];
    v += f[k] * along_y[k];
  }
  u /= density;
  v /= density;
  for (int k = 0; k < 9; ++k) {
    const float weight = k == 0 ? 4.0F / 9 : k < 5 ? 1.0F / 9 : 1.0F / 36;
    const F32 speed = 3 * ((u * along_x[k]) + (v * along_y[k]));
    const F32 settled =
        weight * density * (1 + speed + (0.5F * speed * speed) - (1.5F * ((u * u) + (v * v))));
    out[(9 * ((y * width) + x)) + k] = f[k] + (1.2F * (settled - f[k]));
  }
}

/// D2Q9, with a cell's nine numbers side by side.
Placement fluid(bool is_large) {
  const int side = is_large ? 2048 : 1024;
  std::vector<float> start = random_floats(std::size_t{9} * side * side, 0.02F);
  for (float& share : start) share += 0.11F;
  return [=](const Side& on) -> Instance {
    const auto in = on.device.upload(start), out = on.device.empty<float>(start.size());
    return {[=] {
              on.run<stream_and_collide>("stream_and_collide", cover(side, side), in, out, side,
                                         side);
            },
            as_floats(out)};
  };
}

void attract(Slice<const Vec<F32, 4>> bodies, Slice<Vec<F32, 3>> pulls, U32 n) {
  const auto tile = shared<Vec<F32, 4>>(256);
  const Vec<F32, 3> own = bodies[absolute_pos()].xyz();
  Vec<F32, 3> pull;
  for (const Index first : range(0, n, 256)) {
    tile[unit_pos()] = bodies[first + unit_pos()];
    sync_cube();
    for (const Index k : range(256)) {
      const Vec<F32, 4> other = tile[k];
      const Vec<F32, 3> apart = other.xyz() - own;
      const F32 nearness = rsqrtf(dot(apart, apart) + 0.01F);
      pull += apart * (other.w() * nearness * nearness * nearness);
    }
    sync_cube();
  }
  pulls[absolute_pos()] = pull;
}

Placement gravity(bool is_large) {
  const unsigned n = is_large ? 67'584 : 2048;
  std::vector<float> start = random_floats(std::size_t{4} * n, 1);
  for (std::size_t k = 3; k < start.size(); k += 4)
    start[k] = (1 + start[k]) / static_cast<float>(n);
  return [=](const Side& on) -> Instance {
    const auto bodies = on.device.upload(start), pulls = on.device.empty<float>(std::size_t{3} * n);
    return {[=] { on.run<attract>("attract", cover(n), bodies, pulls, n); }, as_floats(pulls)};
  };
}

void diffuse(Slice<const F32> in, Slice<F32> out, I32 n) {
  const I32 x(absolute_pos_x()), y(absolute_pos_y()), z(absolute_pos_z());
  if_ (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  const I32 i = (((z * n) + y) * n) + x;
  out[i] =
      (0.4F * in[i]) +
      (0.1F * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - (n * n)] + in[i + (n * n)]));
}

Placement heat(bool is_large) {
  const int n = is_large ? 320 : 256;
  return [=, start = random_floats(std::size_t{1} * n * n * n, 1)](const Side& on) -> Instance {
    const auto in = on.device.upload(start), out = on.device.zeros<float>(start.size());
    return {[=] { on.run<diffuse>("diffuse", cover(n, n, n), in, out, n); }, as_floats(out)};
  };
}

}  // namespace

std::vector<Program> simulation_programs() {
  return {{"solver", solver, 1e-6},
          {"particles", particles, 1e-3},
          {"fluid", fluid, 1e-5, true},
          {"gravity", gravity, 1e-4},
          {"heat", heat, 1e-6, true}};
}

}  // namespace cubist::bench
