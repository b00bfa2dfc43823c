// The `cubist` command: its arguments, its output and its exit status.

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <functional>
#include <optional>
#include <system_error>

#include <CLI/CLI.hpp>

#include "cubist/error.hpp"
#include "subcommands.hpp"

namespace cubist::command {
namespace {

constexpr int failed = 1;
constexpr int misused = 2;
constexpr int device_is_wrong = 3;

struct Arguments {
  bool json = false;
  bool version = false;
  std::vector<std::string> devices;
  std::string device;
  std::uint64_t seed = 0;
  std::string bundle;
  std::optional<std::string> cache_folder;
  /// The work of the subcommand that was named.
  std::function<Report()> run;
};

void add_json_flag(CLI::App& app, Arguments& arguments) {
  app.add_flag("--json", arguments.json, "Print one JSON object");
}

CLI::App& add_subcommand(CLI::App& parent, Arguments& arguments, const std::string& name,
                         const std::string& description, const std::function<Report()>& run) {
  CLI::App& app = *parent.add_subcommand(name, description);
  add_json_flag(app, arguments);
  if (run) app.callback([&arguments, run] { arguments.run = run; });
  return app;
}

void add_device_subcommands(CLI::App& app, Arguments& arguments) {
  add_subcommand(
      app, arguments, "devices", "List the devices, and how to get those that are absent",
      [&] {
        return arguments.devices.empty() ? report_all_devices() : report_devices(arguments.devices);
      })
      .add_option("DEVICE", arguments.devices, "Show every property of these, such as cuda:0");
  add_subcommand(app, arguments, "roofline", "Measure bandwidth, arithmetic and launch cost", [&] {
    if (arguments.devices.empty()) arguments.devices.emplace_back();
    return report_rooflines(arguments.devices);
  }).add_option("DEVICE", arguments.devices, "Measure these instead of the default device");
  CLI::App& selftest =
      add_subcommand(app, arguments, "selftest", "Compare a device's results with those of check",
                     [&] { return report_selftest(arguments.device, arguments.seed); });
  selftest.add_option("DEVICE", arguments.device, "Test this instead of the default device");
  selftest.add_option("--seed", arguments.seed, "Another number gives other kernels and data")
      ->check(CLI::NonNegativeNumber);
}

void add_cache_subcommands(CLI::App& app, Arguments& arguments) {
  CLI::App& cache = add_subcommand(app, arguments, "cache",
                                   "Look after the disk cache of kernels and tuning results", {});
  const CLI::Validator not_empty(
      [](const std::string& path) { return path.empty() ? "must not be empty" : ""; }, "");
  const CLI::Validator not_a_file(
      [](const std::string& path) {
        return CLI::ExistingFile(path).empty() ? path + " is not a folder" : "";
      },
      "");
  const auto add = [&](const char* name, const char* description, auto run) -> CLI::App& {
    CLI::App& action = add_subcommand(cache, arguments, name, description, [&arguments, run] {
      try {
        return run({.cache_folder = arguments.cache_folder});
      } catch (const Error& error) {
        // A bad variable and a bad file have the same kind.
        if (std::string_view(error.what()).starts_with("CUBIST_")) throw UsageError(error.what());
        throw;
      }
    });
    action.add_option("--cache", arguments.cache_folder, "The cache's folder, for CUBIST_CACHE")
        ->type_name("FOLDER")
        ->check(not_empty)
        ->check(not_a_file);
    return action;
  };
  const auto add_with_bundle = [&](const char* name, const char* description, auto run) {
    add(name, description,
        [&arguments, run](const DeviceOptions& options) { return run(arguments.bundle, options); })
        .add_option("FILE", arguments.bundle, "The bundle")
        ->required()
        ->check(not_empty);
  };
  add("info", "Show where the cache is and what it holds", report_cache);
  add("clear", "Empty the cache, even a damaged one", clear_and_report);
  add_with_bundle("export", "Write this build's entries to a bundle", export_and_report);
  add_with_bundle("import", "Add a bundle's entries; trust it as you would a program",
                  import_and_report);
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Shows, measures and tests Cubist's devices, and looks after its disk cache.",
               "cubist");
  app.ignore_case();
  app.option_defaults()->ignore_case();
  app.require_subcommand(0, 1);
  app.add_flag("--version", arguments.version, "Print the version");
  add_json_flag(app, arguments);
  add_device_subcommands(app, arguments);
  add_cache_subcommands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return 0;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what() + std::string("\n  --help lists the arguments"));
  }
  if (!arguments.run && !arguments.version) {
    std::fputs(app.help().c_str(), stderr);
    return misused;
  }
  const Report report = arguments.version
                            ? Report{{{"version", CUBIST_VERSION}}, "cubist " CUBIST_VERSION "\n"}
                            : arguments.run();
  // A path need not be UTF-8, but JSON must.
  print(arguments.json ? report.json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"
                       : report.text);
  return report.finds_a_fault ? device_is_wrong : 0;
}

}  // namespace
}  // namespace cubist::command

int main(int argc, char** argv) {
  using namespace cubist::command;
  std::signal(SIGXFSZ, SIG_IGN);  // output past `ulimit -f` then fails as on a full disk
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cubist: %s\n", error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? misused : failed;
  }
}
