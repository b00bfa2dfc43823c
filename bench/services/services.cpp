// What the disk cache, a tuner and a profile cost.

#include <sstream>

#include <cubist/runtime/profile.hpp>
#include <cubist/runtime/tuner.hpp>

#include "host.hpp"
#include "kernels.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> time_disk_cache(const Device& device) {
  const ScratchFolder cache;
  const auto milliseconds_in_a_new_process = [&](int expected_loads) {
    std::istringstream probe(run_command("CUBIST_CACHE=" + shell_word(cache.path()) + " " +
                                         shell_word(beside_program("lib/bench/stored-kernel")) +
                                         " " + device.properties().name));
    double elapsed = 0;
    int loads = -1;
    probe >> elapsed >> loads;
    if (loads != expected_loads) throw std::runtime_error("the disk cache was not used");
    return elapsed * 1e3;
  };
  const double cold = milliseconds_in_a_new_process(0);
  std::vector<double> warm(3);
  std::ranges::generate(warm, [&] { return milliseconds_in_a_new_process(1); });
  return {budget_row("disk-cache", "ms", median(warm), 3,
                     "from launch to result in a second process; " +
                         std::to_string(std::lround(cold)) + " ms in the first")};
}

void scale_in_place(Slice<Vec<F32>> io, F32 factor) { io[absolute_pos()] *= factor; }

struct Shape {
  int units;
  int width;
};

Tuning<Shape> shapes_for(const Buffer<float>& io) {
  Tuning<Shape> tuning{.candidates = {}, .outputs = {io}};
  for (const int width : {1, 2, 4}) {
    for (const int units : {32, 64, 128, 256}) {
      tuning.candidates.push_back(
          {std::to_string(units) + " units of " + std::to_string(width), {units, width}});
    }
  }
  return tuning;
}

Row time_tuner_hit(const Stream& stream) {
  const Tuner<int> tuner("hit");
  const Buffer<float> out = stream.empty<float>(1);
  std::size_t calls = 0;
  const auto call = [&] {
    tuner.run(
        stream, {out.element_type(), bucket(4000), bucket(1000), bucket(300), "nt", true, 16},
        [&] { return Tuning<int>{{{"only", 1}}, {out}}; }, [&](int one) { calls += one; });
  };
  call();
  std::vector<double> samples(9);
  std::ranges::generate(samples, [&] { return seconds_each(100'000, call, [] {}); });
  if (calls != 1 + (samples.size() * 100'000)) throw std::runtime_error("a call was lost");
  return budget_row("tuner-hit", "ns", median(samples) * 1e9, 500, "a key of seven parts");
}

std::vector<Row> time_tuner(const Device& device) {
  if (!device.properties().is_gpu && device.properties().name != "cpu") {
    throw Skipped("a software driver is not tuned");
  }
  const std::vector<float> input = random_floats(std::size_t{1} << 26U, 1);
  const Buffer<float> io = device.upload(input);
  const auto run = [&](Shape shape, float factor) {
    const Grid grid{.cubes = io.size() / shape.width / shape.units, .units = shape.units};
    launch<scale_in_place>(device, grid, io.vectorized(shape.width), factor);
  };
  const Tuner<Shape> tuner("scale");
  Shape winner{};
  std::string name;
  const double tuning = seconds([&] {
    name = tuner
               .run(
                   device, {bucket(io.size())}, [&] { return shapes_for(io); },
                   [&](Shape shape) { run(winner = shape, 3); })
               .winner;
  });
  require_close("Cubist", io.read(), 0, [&](std::size_t i) { return input[i] * 3.F; });

  const auto sample = [&](Shape shape) {
    return seconds_each(4, [&] { run(shape, -1); }, [&] { device.sync(); });
  };
  const auto candidates = shapes_for(io).candidates;
  std::vector<double> times;
  for (const auto& [other, shape] : candidates) {
    times.push_back(median({sample(shape), sample(shape), sample(shape)}));
  }
  const auto& best = candidates[std::ranges::min_element(times) - times.begin()];
  Row choice = bandwidth_row(
      "tuner-choice", "the best", 2.0 * io.size_bytes(),
      take_turns(9, [&] { return sample(winner); }, [&] { return sample(best.choice); }), 0.97);
  choice.note = name + ", against " + best.name + " from timing all";
  return {budget_row("tuner-first", "s", tuning, 10, "12 candidates, in place on 256 MB"), choice,
          time_tuner_hit(device)};
}

std::vector<Row> time_profile(const Device& device) {
  static const ScratchFolder folder;  // it must outlast the report at exit
  const Device watched =
      Device::open(device.properties().name,
                   {.log = LogLevel::off, .profile_file = folder.path() / "profile.json"});
  const auto sample_on = [](const Device& on) {
    return [=, io = on.zeros<float>(256)] {
      return seconds_each(
          2000, [&] { launch<scale_in_place>(on, cover(256), io.vectorized(1), 1.F); },
          [&] { on.sync(); });
    };
  };
  const Times times = take_turns(5, sample_on(watched), sample_on(device));
  return {budget_row("profile", "us", (times.ours - times.theirs) * 1e6, 20,
                     "what a profile adds to a launch")};
}

std::vector<Row> time_transformer(const Device& device) {
  const auto serve = [&](const char* mode) {
    std::istringstream probe(
        run_command("CUBIST_CACHE=off CUDA_CACHE_DISABLE=1 __GL_SHADER_DISK_CACHE=0 " +
                    shell_word(beside_program("lib/bench/transformer")) + " " +
                    device.properties().name + mode));
    std::array<double, 3> times{};
    for (double& time : times) probe >> time;
    return times;
  };
  const auto [first, slowest, steady] = serve("");
  return {budget_row("transformer-first", "s", first, 2, "the first token, with empty caches"),
          budget_row("transformer-slowest", "s", slowest, 0.3, "any later pass"),
          latency_row("transformer-steady", "after warm_up", microseconds,
                      {steady, serve(" tuned")[2]}, 0.97)};
}

const bool registered = [] {
  for (const char* backend : {"cpu", "cuda", "vulkan", "webgpu"}) {
    benchmarks().push_back({.name = "disk-cache", .backend = backend, .run = time_disk_cache});
    benchmarks().push_back({.name = "transformer", .backend = backend, .run = time_transformer});
    benchmarks().push_back({.name = "tuner", .backend = backend, .run = time_tuner});
    benchmarks().push_back(
        {.name = "profile", .backend = backend, .run = time_profile, .on_request = true});
  }
  return true;
}();

}  // namespace
}  // namespace cubist::bench
