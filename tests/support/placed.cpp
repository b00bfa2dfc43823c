#include "support/placed.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "support/reals.hpp"

namespace cubist::test {
namespace {

constexpr double untouched = 112;

AnyTensor lay_out(const AnyBuffer& whole, const Dimensions& shape, Lay lay) {
  Dimensions strides = shape;
  std::uint64_t stride = lay == Lay::stepped ? 2 : 1;
  for (int k = 0; k < shape.rank(); ++k) {
    const int axis = lay == Lay::transposed ? k : shape.rank() - 1 - k;
    strides[axis] = stride;
    stride *= std::max<std::uint64_t>(shape[axis], 1);
  }
  return {lay == Lay::shifted ? whole.subbuffer(1, whole.size() - 1) : whole, shape, strides};
}

}  // namespace

Placed::Placed(const Device& device, Element element, const Dimensions& shape, Lay lay,
               const Values& values)
    : whole_(device.empty({element}, (size_of(shape) * (lay == Lay::stepped ? 2 : 1)) + 20)),
      tensor_(lay_out(whole_, shape, lay)) {
  Values all(whole_.size(), untouched);
  const std::vector<std::size_t> places = offsets();
  for (std::size_t k = 0; k < values.size(); ++k) all[places.at(k)] = values[k];
  if (element == Element::boolean) {
    for (double& value : all) value = value != 0 ? 1 : 0;
  }
  Stream(device).copy(upload_reals(device, {element}, all), whole_);
}

std::vector<std::size_t> Placed::offsets() const {
  std::vector<std::size_t> places{tensor_.buffer().offset_bytes() / tensor_.element_type().bytes()};
  for (int axis = 0; axis < tensor_.rank(); ++axis) {
    const std::size_t extent = tensor_.shape()[axis];
    const std::size_t stride = tensor_.strides()[axis];
    std::vector<std::size_t> longer(places.size() * extent);
    for (std::size_t k = 0; k < longer.size(); ++k)
      longer[k] = places[k / extent] + (k % extent * stride);
    places = std::move(longer);
  }
  return places;
}

Values Placed::read() const {
  Values all = read_reals(whole_);
  const double filler = tensor_.element_type().is_bool() ? 1 : untouched;
  Values values;
  for (const std::size_t place : offsets()) values.push_back(std::exchange(all[place], filler));
  EXPECT_EQ(std::ranges::count(all, filler), std::ssize(all)) << "a write went outside the tensor";
  return values;
}

std::size_t size_of(const Dimensions& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

Values random_integers(std::size_t count, std::int64_t low, std::int64_t high) {
  std::mt19937_64 engine(count + high);
  Values values(count);
  for (double& value : values) {
    value = static_cast<double>(low + static_cast<std::int64_t>(engine() % (high - low + 1)));
  }
  return values;
}

Values read(const AnyTensor& contiguous) {
  EXPECT_TRUE(contiguous.is_contiguous());
  return read_reals(contiguous.buffer());
}

Values order_of(const Values& keys, bool descending) {
  Values order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](double i, double j) {
    const double a = keys[static_cast<std::size_t>(descending ? j : i)];
    const double b = keys[static_cast<std::size_t>(descending ? i : j)];
    if (a == b || (std::isnan(a) && std::isnan(b))) return i < j;
    return a < b || std::isnan(b);
  });
  return order;
}

Values sorted(const Values& keys, bool descending) {
  Values results = order_of(keys, descending);
  for (double& result : results) result = keys[static_cast<std::size_t>(result)];
  return results;
}

Values map_lines(const Values& values, const Dimensions& shape, int axis, std::size_t length,
                 const std::function<Values(const Values&)>& change) {
  if (axis < 0) axis += shape.rank();
  std::size_t outer = 1;
  std::size_t inner = 1;
  for (int k = 0; k < shape.rank(); ++k) {
    if (k != axis) (k < axis ? outer : inner) *= shape[k];
  }
  Values results(outer * length * inner);
  Values line(shape[axis]);
  for (std::size_t i = 0; i < outer; ++i) {
    for (std::size_t j = 0; j < inner; ++j) {
      for (std::size_t k = 0; k < line.size(); ++k)
        line[k] = values[(((i * line.size()) + k) * inner) + j];
      const Values changed = change(line);
      for (std::size_t k = 0; k < length; ++k)
        results[(((i * length) + k) * inner) + j] = changed[k];
    }
  }
  return results;
}

void expect_values(const Values& found, const Values& expected, double relative, double absolute,
                   Location where) {
  const testing::ScopedTrace trace(where.file, static_cast<int>(where.line), "the comparison");
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t k = 0; k < found.size(); ++k) {
    const double x = found[k];
    const double wanted = expected[k];
    if (x == wanted || (std::isnan(x) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(x - wanted) <= (relative * std::abs(wanted)) + absolute)
      continue;
    FAIL() << "element " << k << " is " << x << ", not " << wanted;
  }
}

std::ostream& operator<<(std::ostream& stream, const Case& tried) {
  return stream << "shape " << tried.shape.to_string() << ", axis " << tried.axis << ", layouts "
                << static_cast<int>(tried.input) << " and " << static_cast<int>(tried.output);
}

}  // namespace cubist::test
