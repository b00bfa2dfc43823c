#include "support/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <gtest/gtest.h>

#include "support/run.hpp"

namespace cubist::test {
namespace {

double limit_of(Type type, double of_floats) {
  if (type.is_float()) return of_floats;
  return type.is_signed_integer() ? 127 : 255;
}

/// Of each element, in row-major order, from the start of the allocation.
std::vector<std::size_t> offsets_of(const AnyTensor& tensor) {
  std::vector<std::size_t> offsets(tensor.size(),
                                   tensor.buffer().offset_bytes() / tensor.element_type().bytes());
  std::size_t run = 1;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    const std::size_t extent = tensor.shape()[axis];
    const std::size_t stride = tensor.strides()[axis];
    for (std::size_t at = 0; at < offsets.size(); ++at) offsets[at] += at / run % extent * stride;
    run *= extent;
  }
  return offsets;
}

double rounding_of(Type type) {
  switch (type.element) {
    case Element::bf16: return 0x1p-8;
    case Element::f16: return 0x1p-11;
    case Element::f32: return 0x1p-21;  // scales and epilogues round too
    default: return 0;
  }
}

}  // namespace

TestTensor::TestTensor(const Device& device, Type type, const Dimensions& shape, double limit)
    : values(random_reals(
          type, std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies{}),
          limit_of(type, limit))),
      tensor(whole = upload_reals(device, type, values), shape) {}

TestTensor TestTensor::permuted(const std::vector<int>& order) const {
  TestTensor view = *this;
  view.tensor = tensor.permute(order);
  return view;
}

TestTensor TestTensor::sliced(int axis, int start, int count, int step) const {
  TestTensor view = *this;
  view.tensor = tensor.slice(axis, start, count, step);
  return view;
}

Reals TestTensor::elements(const Dimensions& shape) const {
  Reals all;
  for (const std::size_t offset : offsets_of(tensor.broadcast(shape)))
    all.push_back(values[offset]);
  return all;
}

void TestTensor::expect_written(const std::function<void()>& write, const Reals& expected,
                                const Reals& tolerances) const {
  const Type type = whole.element_type();
  Stream(whole.device()).copy(upload_reals(whole.device(), type, values), whole);
  write();
  Reals found = read_reals(whole);
  const std::vector<std::size_t> offsets = offsets_of(tensor);
  ASSERT_EQ(offsets.size(), expected.size());
  const double rounding = rounding_of(type);
  const double least = type == type_of<F16> ? 0x1p-25 : 0;  // half of its least subnormal
  for (std::size_t at = 0; at < offsets.size(); ++at) {
    const double value = std::exchange(found[offsets[at]], values[offsets[at]]);
    const double allowed =
        tolerances[at] + (rounding * (std::abs(expected[at]) + tolerances[at])) + least;
    if (std::abs(value - expected[at]) <= allowed) continue;
    FAIL() << "element " << at << " of " << tensor.shape().to_string() << " is " << value
           << ", not " << expected[at] << " within " << allowed;
  }
  EXPECT_TRUE(found == values) << "something outside the output was written";
}

std::vector<std::string> starting_with(std::string_view start, std::vector<std::string> names) {
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(start); });
  EXPECT_FALSE(names.empty()) << "no algorithm's name starts with " << start;
  return names;
}

std::vector<std::string> choose(const Device& device, const std::vector<std::string>& names,
                                Coverage coverage) {
  EXPECT_FALSE(names.empty());
  if (coverage == Coverage::configurations && !is_software_driver(device)) return names;
  if (coverage == Coverage::algorithms && is_software_driver(device))
    return {std::ranges::count(names, "direct") != 0 ? "direct" : names.front()};
  std::set<std::string> seen;
  std::vector<std::string> chosen;
  for (const std::string& name : names) {
    if (seen.insert(name.substr(0, name.find(' '))).second) chosen.push_back(name);
  }
  return chosen;
}

}  // namespace cubist::test
