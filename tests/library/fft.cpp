// The transforms, against a plain one in extended precision.

#include <complex>
#include <numbers>

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using Exact = std::complex<long double>;
using Line = std::vector<Exact>;

/// By the definition, split at the least factor so that long lines are quick.
Line dft(const Line& x, const Line& roots) {
  const std::size_t n = x.size();
  if (n == 1) return x;
  std::size_t factor = 2;
  while (n % factor != 0) ++factor;
  Line y(n);
  for (std::size_t first = 0; first < factor; ++first) {
    Line part;
    for (std::size_t k = first; k < n; k += factor) part.push_back(x[k]);
    part = dft(part, roots);
    for (std::size_t k = 0; k < n; ++k)
      y[k] += part[k % part.size()] * roots[first * k % n * (roots.size() / n)];
  }
  return y;
}

/// Of a tensor with a last axis of 2.
HostTensor spectrum_of(HostTensor signal, int dimensions) {
  for (int axis = -2; axis >= -1 - dimensions; --axis) {
    const std::size_t n = signal.shape[axis];
    Line roots;
    for (std::size_t k = 0; k < n; ++k)
      roots.push_back(std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n));
    Dimensions starts = signal.shape;
    starts[axis] = starts[-1] = 1;
    for_each_position(starts, [&](Dimensions at) {
      std::vector<double*> places;
      Line line;
      for (; at[axis] < n; ++at[axis]) {
        places.push_back(&signal[at]);
        line.emplace_back(places.back()[0], places.back()[1]);
      }
      line = dft(line, roots);
      for (std::size_t k = 0; k < n; ++k) {
        places[k][0] = static_cast<double>(line[k].real());
        places[k][1] = static_cast<double>(line[k].imag());
      }
    });
  }
  return signal;
}

/// The relative error in the Euclidean norm.
void expect_close(const Values& found, const Values& expected, Element element, double scale = 1) {
  ASSERT_EQ(found.size(), expected.size());
  double error = 0;
  double size = 0;
  for (std::size_t k = 0; k < found.size(); ++k) {
    error += std::pow(found[k] - (expected[k] * scale), 2);
    size += std::pow(expected[k] * scale, 2);
  }
  EXPECT_LE(std::sqrt(error / size), element == Element::f32 ? 5 * 0x1p-23 : 5 * 0x1p-52);
}

void expect_complex(const Device& device, Element element, Dimensions shape, int dimensions,
                    Lay lay = Lay::dense) {
  SCOPED_TRACE(Type{element}.name() + shape.to_string());
  shape.push_back(2);
  const HostTensor signal(shape, random_reals({element}, size_of(shape), 1));
  const Placed out(device, element, shape, lay);
  kernels::fft(device, Placed(device, element, shape, lay, signal.values), out,
               {.dimensions = dimensions});
  expect_close(out.read(), spectrum_of(signal, dimensions).values, element);
  kernels::ifft(device, out, out, {.dimensions = dimensions});
  expect_close(out.read(), signal.values, element, 1);
}

DEVICE_TEST(Fft, TakesLengthsOfEveryKind) {
  for (const int length : {1, 2, 7, 120, 31 * 4, 101, 1000, 1024}) {
    if (length >= 1000 && is_software_driver(device)) continue;
    expect_complex(device, Element::f32, {3, length}, 1);
  }
  if (device.properties().target.supports.float64) expect_complex(device, Element::f64, {2, 96}, 1);
}

DEVICE_TEST(Fft, TakesLongLinesInSeveralPasses) {
  if (is_software_driver(device)) GTEST_SKIP() << "a software driver compiles these too slowly";
  expect_complex(device, Element::f32, {2, device.properties().name == "check" ? 4608 : 3 << 13},
                 1);
  if (!device.properties().is_gpu) return;
  expect_complex(device, Element::f32, {1 << 19}, 1);
  expect_complex(device, Element::f32, {5003}, 1);
  expect_complex(device, Element::f32, {2048, 40}, 2);
  if (device.properties().target.supports.float64) expect_complex(device, Element::f64, {30030}, 1);
}

DEVICE_TEST(Fft, TakesSeveralAxesAndAnyStrides) {
  expect_complex(device, Element::f32, {2, 20, 6}, 2, Lay::shifted);
  expect_complex(device, Element::f32, {3, 4, 5}, 3, Lay::transposed);
}

DEVICE_TEST(Fft, TakesALongSignalThatIsBroadcast) {
  if (is_software_driver(device)) GTEST_SKIP() << "a software driver compiles these too slowly";
  constexpr int length = 4096;
  std::vector<float> pulse(std::size_t{2} * length);
  pulse[0] = 3;
  const AnyTensor signal(device.upload(pulse), {length, 2});
  const Placed spectra(device, Element::f32, {2, length, 2});
  kernels::fft(device, signal.broadcast({2, length, 2}), spectra);
  Values expected(spectra->size());
  for (std::size_t k = 0; k < expected.size(); k += 2) expected[k] = 3;
  expect_values(spectra.read(), expected);
}

DEVICE_TEST(Fft, TakesRealSignals) {
  for (const auto& [shape, dimensions] :
       {std::pair<Dimensions, int>{{3, 2}, 1}, {{3, 24}, 1}, {{2, 14}, 2}, {{4, 7}, 2}}) {
    SCOPED_TRACE(shape.to_string());
    const HostTensor real(shape, random_reals(type_of<F32>, size_of(shape), 1));
    HostTensor signal({shape[0], shape[1], 2});
    for_each_position(shape, [&](const Dimensions& at) { signal[{at[0], at[1], 0}] = real[at]; });
    const HostTensor whole = spectrum_of(signal, dimensions);
    HostTensor half({shape[0], (shape[1] / 2) + 1, 2});
    for_each_position(half.shape, [&](const Dimensions& at) { half[at] = whole[at]; });

    const kernels::FftOptions options{dimensions, kernels::FftScaling::ortho};
    const Placed spectrum(device, Element::f32, half.shape);
    const Placed back(device, Element::f32, shape, Lay::shifted);
    kernels::rfft(device, Placed(device, Element::f32, shape, Lay::dense, real.values), spectrum,
                  options);
    const double scale = 1 / std::sqrt(dimensions == 1 ? shape[1] : size_of(shape));
    expect_close(spectrum.read(), half.values, Element::f32, scale);
    kernels::irfft(device, spectrum, back, options);
    expect_close(back.read(), real.values, Element::f32);
    expect_close(spectrum.read(), half.values, Element::f32, scale);
  }
}

}  // namespace
}  // namespace cubist::test
