#include "support/run.hpp"

#include <atomic>
#include <cstdint>
#include <string>

#include <gtest/gtest.h>

namespace cubist::test {
namespace {

/// A function as a comptime parameter. Addresses are reused, so the serial tells them apart.
struct Body {
  std::uintptr_t address;
  int serial;
};

template <class... Parameters>
void run_body(Comptime<Body> body, Index /*sets_index_width*/, Parameters... parameters) {
  using Function = std::function<void(const Parameters&...)>;
  (*reinterpret_cast<const Function*>(body->address))(parameters...);
}

template <class... Parameters>
void launch_body(const Device& device, const Trial& trial,
                 const std::function<void(const Parameters&...)>& function,
                 const Parameters&... arguments) {
  static std::atomic<int> bodies = 0;
  const Body body{reinterpret_cast<std::uintptr_t>(&function), ++bodies};
  const Index index = trial.wide_index ? std::uint64_t{1} << 32U : 0;
  const char* name = testing::UnitTest::GetInstance()->current_test_info()->name();
  if (trial.unchecked) {
    launch_unchecked<run_body<Parameters...>>.named(name)(device, trial.grid, body, index,
                                                          arguments...);
  } else {
    launch<run_body<Parameters...>>.named(name)(device, trial.grid, body, index, arguments...);
  }
}

void launch_ints(const Device& device, const Trial& trial, const Buffer<int>& out,
                 const IntKernel& kernel) {
  launch_body<Slice<const I32>, Slice<I32>>(device, trial, kernel, device.upload(trial.in), out);
}

}  // namespace

Ints run(const Device& device, const Trial& trial, std::size_t count, const IntKernel& kernel) {
  const Buffer<int> out = device.upload(Ints(count, unwritten));
  launch_ints(device, trial, out, kernel);
  return out.read();
}

void expect_same(const Ints& found, const Ints& expected, Location where) {
  ASSERT_EQ(found.size(), expected.size());
  constexpr int most_shown = 8;
  int wrong = 0;
  std::string shown;
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (found[k] == expected[k] || ++wrong > most_shown) continue;
    shown += "\n  [" + std::to_string(k) + "] is " + std::to_string(found[k]) + ", not " +
             std::to_string(expected[k]);
  }
  if (wrong == 0) return;
  ADD_FAILURE_AT(where.file, static_cast<int>(where.line))
      << wrong << " of " << found.size() << " elements are wrong" << shown;
}

void expect_outputs(const Device& device, const Trial& trial, const Ints& expected,
                    const IntKernel& kernel, Location where) {
  expect_same(run(device, trial, expected.size(), kernel), expected, where);
}

void expect_in_every_form(const Device& device, const Ints& in, const Ints& expected,
                          const IntKernel& kernel, Location where) {
  {
    SCOPED_TRACE("constant operands");
    const auto with_constants = [&](Input /*in*/, Output out) { kernel(constants<I32>(in), out); };
    expect_outputs(device, {}, expected, with_constants, where);
  }
  {
    SCOPED_TRACE("uniform operands");
    expect_outputs(device, {.in = in}, expected, kernel, where);
  }
  SCOPED_TRACE("each unit's own operands");
  constexpr int units = 5;
  const auto repeated = [](const Ints& values) {
    const auto size = static_cast<int>(values.size());
    return tabulate(units * size, [&](int k) { return values[k % size]; });
  };
  const auto on_own_parts = [&](Input all_in, Output all_out) {
    kernel(all_in.subslice(unit_pos() * in.size(), in.size()),
           all_out.subslice(unit_pos() * expected.size(), expected.size()));
  };
  expect_outputs(device, {.in = repeated(in), .grid = {.units = units}}, repeated(expected),
                 on_own_parts, where);
}

void expect_refused(const Device& device, ErrorKind kind, const Phrases& phrases,
                    const IntKernel& kernel, Location where) {
  constexpr int units = 128;
  const Ints before(units, unwritten);
  const Buffer<int> out = device.upload(before);
  const Trial trial{.in = Ints(units, 1), .grid = {.units = units}};
  expect_error_at_line(kind, phrases, [&] { launch_ints(device, trial, out, kernel); }, where);
  expect_same(out.read(), before, where);
}

void run_on(const Device& device, const Trial& trial, const std::vector<AnyBuffer>& buffers,
            int width, const std::function<void(const NumberSlices&)>& kernel) {
  NumberSlices slices;
  for (const AnyBuffer& buffer : buffers) slices.emplace_back(buffer.vectorized(width));
  launch_body(device, trial, kernel, slices);
}

Ints tabulate(int count, const std::function<int(int)>& value) {
  Ints values(count);
  for (int k = 0; k < count; ++k) values[k] = value(k);
  return values;
}

bool chooses_plane_size(const Device& device) {
  return device.properties().target.backend == "cpu" || is_interpreter(device);
}

void for_each_plane_size(const Device& device,
                         const std::function<void(const Device&, int)>& test) {
  const DeviceProperties& properties = device.properties();
  test(device, properties.target.plane_size);
  if (!chooses_plane_size(device)) return;
  for (const int size : {4, 64}) {
    SCOPED_TRACE("planes of " + std::to_string(size));
    test(Device::open(properties.name, {.plane_size = size}), size);
  }
}

bool is_software_driver(const Device& device) {
  return !device.properties().is_gpu && !chooses_plane_size(device);
}

bool is_interpreter(const Device& device) { return device.properties().target.backend == "check"; }

}  // namespace cubist::test
