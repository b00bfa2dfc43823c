// Runs the benchmarks that the command line selects.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "benchmark.hpp"
#include "host.hpp"
#include "report.hpp"

namespace cubist::bench {

std::vector<Benchmark>& benchmarks() {
  static std::vector<Benchmark> all;
  return all;
}

namespace {

struct Options {
  std::string device;
  std::vector<std::string> filters{""};
  std::vector<std::string> exceptions;
  bool json = false;
  bool list = false;
};

class Run {
 public:
  explicit Run(Options options) : options_(std::move(options)) {}

  /// Gives the exit status. A missed target is a result, not a failure.
  int all_selected() {
    if (!options_.device.empty()) {
      on(Device::open(options_.device));
    } else {
      for (const DeviceInfo& info : devices()) {
        attempt(info.name, [&] {
          if (!info.available) throw Skipped(info.description);
          on(Device::open(info.name));
        });
      }
    }
    if (options_.list) return failed_ ? 1 : 0;
    if (options_.json) print_json(results_);
    if (results_.empty()) std::fputs("cubist-bench: nothing was measured\n", stderr);
    return failed_ || results_.empty() ? 1 : 0;
  }

 private:
  template <class Work>
  void attempt(const std::string& what, const Work& work) {
    try {
      work();
    } catch (const Skipped& reason) {
      std::fprintf(stderr, "%s: skipped: %s\n", what.c_str(), reason.what());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: FAILED: %s\n", what.c_str(), error.what());
      failed_ = true;
    }
  }

  /// Benchmarks whose peers need a vendor's libraries are plug-ins, so that this starts anywhere.
  void load_plugins(const DeviceProperties& device) {
    const std::filesystem::path folder = beside_program("lib/bench/cuda");
    attempt(device.name, [&] {
      if (!exists(folder)) throw Skipped("its peers were not built, for lack of their toolkit");
      for (const auto& file : std::filesystem::directory_iterator(folder)) {
        attempt(file.path().stem(), [&] { load_library(file); });
      }
    });
  }

  [[nodiscard]] bool selects(const Benchmark& benchmark) const {
    const auto matches = [&](const std::string& text) {
      return benchmark.on_request ? benchmark.name == text
                                  : benchmark.name.find(text) != std::string::npos;
    };
    return std::ranges::any_of(options_.filters, matches) &&
           std::ranges::none_of(options_.exceptions, matches);
  }

  void on(const Device& device) {
    const DeviceProperties& properties = device.properties();
    if (properties.is_gpu) load_plugins(properties);
    std::vector<Benchmark> selected = benchmarks();
    std::erase_if(selected, [&](const Benchmark& benchmark) {
      return benchmark.backend != properties.target.backend || !selects(benchmark);
    });
    std::ranges::sort(selected, {}, &Benchmark::name);

    if (options_.list) {
      for (const Benchmark& benchmark : selected)
        std::printf("%s %s\n", properties.name.c_str(), benchmark.name.c_str());
      return;
    }
    if (!options_.json && !selected.empty()) print_heading(properties);
    for (const Benchmark& benchmark : selected) {
      attempt(benchmark.name + " on " + properties.name, [&] {
        for (const Row& row : benchmark.run(device)) {
          if (!options_.json) print_row(row);
          results_.push_back({properties, row});
        }
      });
    }
  }

  Options options_;
  std::vector<Result> results_;
  bool failed_ = false;
};

}  // namespace
}  // namespace cubist::bench

int main(int argc, char** argv) {
  // Compile times must not measure cache hits, here and in the programs that this starts.
  setenv("CUBIST_CACHE", "off", 1);
  cubist::bench::Options options;
  CLI::App app("Times Cubist and its peers in turn. A ratio is Cubist's speed over the peer's.");
  app.add_option("--device", options.device, "Only this device, not all that are present");
  app.add_flag("--json", options.json, "Print an array of rows instead of a table");
  app.add_flag("--list", options.list,
               "Print the selected benchmarks' devices and names, and run none");
  app.add_option("--except", options.exceptions,
                 "Not those whose names contain one of these, between commas")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("filter", options.filters, "Only benchmarks whose names contain one of these");
  CLI11_PARSE(app, argc, argv);
  try {
    return cubist::bench::Run(options).all_selected();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cubist-bench: %s\n", error.what());
    return 1;
  }
}
