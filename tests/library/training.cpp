// The gradients of softmax and the norms, against differences in double precision, and
// cross-entropy.

#include <cmath>
#include <numeric>

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using enum Element;

double sum_of(const Values& line) { return std::accumulate(line.begin(), line.end(), 0.0); }

Values log_softmax_of(Values line) {
  double total = 0;
  for (const double x : line) total += std::exp(x);
  for (double& x : line) x -= std::log(total);
  return line;
}

Values normalised(Values line, bool subtracts_mean) {
  const auto count = static_cast<double>(line.size());
  const double mean = subtracts_mean ? sum_of(line) / count : 0;
  double squares = 0;
  for (double& x : line) squares += std::pow(x -= mean, 2);
  for (double& x : line) x /= std::sqrt((squares / count) + 1e-5);
  return line;
}

/// Compares a gradient with the change of `given . forward(x)`, at some elements.
void expect_gradient(const Values& found, Values x, const Values& given,
                     const std::function<Values(const Values&)>& forward) {
  const auto loss = [&] {
    return std::inner_product(given.begin(), given.end(), forward(x).begin(), 0.0);
  };
  double largest = 0;
  for (const double each : found) largest = std::max(largest, std::abs(each));
  for (const double place : random_integers(8, 0, std::ssize(x) - 1)) {
    const auto k = static_cast<std::size_t>(place);
    x[k] += 1e-4;
    const double above = loss();
    x[k] -= 2e-4;
    EXPECT_NEAR(found[k], (above - loss()) / 2e-4, largest * 1e-5) << k;
    x[k] += 1e-4;
  }
}

std::vector<Case> cases_for(const Device& device) {
  return {{{5, 37}, 1, Lay::shifted},
          {{19, 2, 17}, 0, Lay::dense, Lay::stepped},
          {{2, device.properties().name == "check" ? 8200 : 20000}, 1}};
}

DEVICE_TEST(Backward, OfSoftmax) {
  bool logarithm = false;
  for (const Case& c : cases_for(device)) {
    SCOPED_TRACE(testing::PrintToString(c));
    logarithm = !logarithm;
    const auto forward = [&](const Values& all) {
      Values y = map_lines(all, c.shape, c.axis, c.shape[c.axis], log_softmax_of);
      for (double& each : y) each = logarithm ? each : std::exp(each);
      return y;
    };
    const Values x = random_reals({f32}, size_of(c.shape), 2);
    const Values given = random_reals({f32}, x.size(), 1);
    const Placed io(device, f32, c.shape, c.output, given);
    kernels::softmax_backward(device, Placed(device, f32, c.shape, c.input, forward(x)), io, io,
                              {c.axis, logarithm});
    expect_gradient(io.read(), x, given, forward);
  }
}

DEVICE_TEST(Backward, OfTheNorms) {
  bool subtracts_mean = false;
  for (const Case& c : cases_for(device)) {
    SCOPED_TRACE(testing::PrintToString(c));
    subtracts_mean = !subtracts_mean;
    const std::size_t length = c.shape[c.axis];
    const auto forward = [&](const Values& all, const Values& weight, const Values& bias) {
      return map_lines(all, c.shape, c.axis, length, [&](const Values& line) {
        Values y = normalised(line, subtracts_mean);
        for (std::size_t k = 0; k < length; ++k) y[k] = (y[k] * weight[k]) + bias[k];
        return y;
      });
    };
    const Values x = random_reals({bf16}, size_of(c.shape), 2);
    const Values given = random_reals({f32}, x.size(), 1);
    const Values weight = random_reals({f32}, length, 1);
    const Values bias(length);
    const Placed io(device, f32, c.shape, c.output, given);
    const Placed of_weight(device, f32, {length});
    const Placed of_bias(device, f32, {length}, Lay::stepped);
    (subtracts_mean ? kernels::layer_norm_backward : kernels::rms_norm_backward)(
        device, Placed(device, bf16, c.shape, c.input, x), {io, io, of_weight, of_bias},
        {.axis = c.axis, .weight = Placed(device, f32, {length}, Lay::dense, weight)});
    expect_gradient(io.read(), x, given, [&](const Values& v) { return forward(v, weight, bias); });
    expect_gradient(of_weight.read(), weight, given,
                    [&](const Values& v) { return forward(x, v, bias); });
    expect_gradient(of_bias.read(), bias, given,
                    [&](const Values& v) { return forward(x, weight, v); });
  }
}

DEVICE_TEST(CrossEntropy, GivesLossesAndReplacesTheLogitsByTheirGradient) {
  for (const auto& [classes, smoothing] : {std::pair{11UL, 0.25}, {17003UL, 0.0}}) {
    const Dimensions shape{3, classes};
    const Values logits = random_reals({f32}, size_of(shape), 8);
    const Values targets{static_cast<double>(classes - 1), -100, 2};
    Values losses(3);
    Values gradient = map_lines(logits, shape, 1, classes, log_softmax_of);
    for (std::size_t k = 0; k < gradient.size(); ++k) {
      const double target = targets[k / classes];
      const double wanted = (smoothing / static_cast<double>(classes)) +
                            (static_cast<double>(k % classes) == target ? 1 - smoothing : 0);
      losses[k / classes] -= target < 0 ? 0 : wanted * gradient[k];
      gradient[k] = target < 0 ? 0 : (std::exp(gradient[k]) - wanted) / 2;
    }
    const Placed io(device, f32, shape, Lay::shifted, logits);
    const Placed found(device, f32, {3});
    kernels::cross_entropy(device, io, Placed(device, i32, {3}, Lay::stepped, targets), found,
                           {.label_smoothing = smoothing, .gradient = io, .gradient_scale = 0.5});
    expect_values(found.read(), losses, 1e-6);
    expect_values(io.read(), gradient, 1e-5, smoothing * 1e-7);
  }
}

DEVICE_TEST(CrossEntropy, ATargetThatIsNoClassIsAnError) {
  kernels::cross_entropy(device, Placed(device, f32, {2, 3}),
                         Placed(device, u8, {2}, Lay::dense, {1, 3}), Placed(device, f32, {2}));
  expect_error(ErrorKind::check_failed, {"training.cpp", "target 3", "3 classes"},
               [&] { device.sync(); });
}

}  // namespace
}  // namespace cubist::test
