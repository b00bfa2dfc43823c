// A bilateral filter, rays through a tree of boxes, and rays through a volume.

#include <algorithm>

#include "data.hpp"
#include "everyday/programs.hpp"

namespace cubist::bench {
namespace {

using Float3 = Vec<F32, 3>;

void smooth(Slice<const F32> in, Slice<F32> out, I32 width, I32 height, I32 radius) {
  const I32 x(absolute_pos_x()), y(absolute_pos_y());
  if_ (x >= width || y >= height) return;
  const F32 centre = in[(y * width) + x];
  F32 sum, weights;
  for (const I32 down : range(-radius, radius + 1)) {
    for (const I32 right : range(-radius, radius + 1)) {
      const I32 row = min(max(y + down, 0), height - 1), column = min(max(x + right, 0), width - 1);
      const F32 other = in[(row * width) + column];
      const F32 weight = expf((-0.05F * F32((right * right) + (down * down))) -
                              (8 * (other - centre) * (other - centre)));
      sum += weight * other;
      weights += weight;
    }
  }
  out[(y * width) + x] = sum / weights;
}

Placement bilateral(bool is_large) {
  const int side = is_large ? 2048 : 1024;
  return [=, image = random_floats(std::size_t{1} * side * side, 1)](const Side& on) -> Instance {
    const auto in = on.device.upload(image), out = on.device.empty<float>(image.size());
    return {[=] { on.run<smooth>("smooth", cover(side, side), in, out, side, side, 5); },
            as_floats(out)};
  };
}

/// A leaf is the ball inside its box, and has no children.
struct HostNode {
  std::array<float, 3> low;
  int left;
  std::array<float, 3> high;
  int right;
};
struct Node {
  Float3 low;
  I32 left;
  Float3 high;
  I32 right;
};

void cast_rays(Slice<const Node> nodes, Slice<F32> depths, I32 side) {
  const I32 x(absolute_pos_x()), y(absolute_pos_y());
  if_ (x >= side || y >= side) return;
  const Float3 from(0, 0, -3);
  const Float3 along = normalize(
      Float3(((F32(x) + 0.5F) / F32(side)) - 0.5F, ((F32(y) + 0.5F) / F32(side)) - 0.5F, 1));
  const Float3 inverse = 1 / along;
  const auto stack = local<I32>(32);
  I32 top = 1;
  stack[0] = 0;
  F32 nearest = 10;
  while_ (top > 0) {
    const Node node = nodes[stack[--top]];
    const Float3 a = (node.low - from) * inverse, b = (node.high - from) * inverse;
    const Float3 first = fmin(a, b), last = fmax(a, b);
    const F32 enters = fmaxf(fmaxf(first.x(), first.y()), first.z());
    const F32 leaves = fminf(fminf(last.x(), last.y()), fminf(last.z(), nearest));
    if_ (enters > leaves) continue;
    if_ (node.left < 0) {
      const Float3 centre = (0.5F * (node.low + node.high)) - from;
      const F32 radius = 0.5F * (node.high.x() - node.low.x());
      const F32 closest = dot(centre, along);
      const Float3 miss = centre - (along * closest);
      const F32 overlap = (radius * radius) - dot(miss, miss);
      if_ (overlap > 0) nearest = fminf(nearest, closest - sqrtf(overlap));
    } else {
      stack[top++] = node.right;
      stack[top++] = node.left;
    }
  }
  depths[(y * side) + x] = nearest;
}

using Point = std::array<float, 3>;

/// Splits at the median of each axis in turn, and gives the root.
int build_tree(std::span<Point> balls, float radius, int axis, std::vector<HostNode>& nodes) {
  const auto root = static_cast<int>(nodes.size());
  HostNode node = nodes.emplace_back(HostNode{balls[0], -1, balls[0], -1});
  if (balls.size() > 1) {
    const std::size_t half = balls.size() / 2;
    std::ranges::nth_element(balls, std::next(balls.begin(), std::ssize(balls) / 2), {},
                             [&](const Point& ball) { return ball[axis]; });
    node.left = build_tree(balls.first(half), radius, (axis + 1) % 3, nodes);
    node.right = build_tree(balls.subspan(half), radius, (axis + 1) % 3, nodes);
  }
  for (int k = 0; k < 3; ++k) {
    const bool is_leaf = node.left < 0;
    node.low[k] = is_leaf ? balls[0][k] - radius
                          : std::min(nodes[node.left].low[k], nodes[node.right].low[k]);
    node.high[k] = is_leaf ? balls[0][k] + radius
                           : std::max(nodes[node.left].high[k], nodes[node.right].high[k]);
  }
  nodes[root] = node;
  return root;
}

Placement tree(bool is_large) {
  const int side = is_large ? 2048 : 512;
  std::vector<Point> balls(is_large ? 1 << 16 : 1 << 12);
  const std::vector<float> noise = random_floats(3 * balls.size(), 1);
  for (std::size_t k = 0; k < noise.size(); ++k) balls[k / 3][k % 3] = noise[k];
  std::vector<HostNode> all;
  build_tree(balls, is_large ? 0.008F : 0.03F, 0, all);
  return [=](const Side& on) -> Instance {
    const auto nodes = on.device.upload(all);
    const auto depths = on.device.empty<float>(std::size_t{1} * side * side);
    return {[=] { on.run<cast_rays>("cast_rays", cover(side, side), nodes, depths, side); },
            as_floats(depths)};
  };
}

F32 blend(const F32& a, const F32& b, const F32& t) { return a + (t * (b - a)); }

void march(Slice<const U8> voxels, Slice<F32> image, I32 n, I32 side) {
  const I32 x(absolute_pos_x()), y(absolute_pos_y());
  if_ (x >= side || y >= side) return;
  const F32 scale = F32(n - 2) / F32(side);
  Float3 at(0.7F * scale * F32(x), 0.7F * scale * F32(y), 0);
  F32 light, clearness = 1;
  while_ (at.z() < F32(n - 2) && clearness > 0.01F) {
    const Float3 corner = floor(at), share = at - corner;
    const I32 i = (((I32(corner.z()) * n) + I32(corner.y())) * n) + I32(corner.x());
    const auto row = [&](const I32& k) {
      return blend(F32(voxels[k]), F32(voxels[k + 1]), share.x());
    };
    const F32 density = blend(blend(row(i), row(i + n), share.y()),
                              blend(row(i + (n * n)), row(i + (n * n) + n), share.y()), share.z());
    const F32 opacity = fminf(fmaxf((density - 100) * 0.0002F, 0.0F), 1.0F);
    light += clearness * opacity * density * (1.0F / 255);
    clearness *= 1 - opacity;
    at += Float3(0.25F, 0.125F, 1);
  }
  image[(y * side) + x] = light;
}

Placement volume(bool is_large) {
  const int n = is_large ? 256 : 128, side = is_large ? 1024 : 384;
  std::vector<std::uint8_t> bytes;
  for (const float noise : random_floats(std::size_t{1} * n * n * n, 127))
    bytes.push_back(static_cast<std::uint8_t>(128 + noise));
  return [=](const Side& on) -> Instance {
    const auto voxels = on.device.upload(bytes);
    const auto image = on.device.empty<float>(std::size_t{1} * side * side);
    return {[=] { on.run<march>("march", cover(side, side), voxels, image, n, side); },
            as_floats(image)};
  };
}

}  // namespace

std::vector<Program> imaging_programs() {
  return {{"bilateral", bilateral, 1e-4, true},
          {"tree", tree, 1e-4, true, 1e-3},
          {"volume", volume, 1e-3, true}};
}

}  // namespace cubist::bench
