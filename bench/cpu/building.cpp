// How long a user waits for the C++ compiler.

#include <algorithm>

#include "host.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

std::vector<Row> time_ten_kernels(const std::string& name, const std::string& compiler) {
  const std::string version = compiler_version(compiler);
  const ScratchFolder scratch;
  const std::string object = shell_word(scratch.path() / "kernels.o");
  const std::string compile = compiler + " -std=c++20 -O2 -c -o " + object + " -I" +
                              shell_word(beside_program("include")) + " " +
                              shell_word(beside_program("share/bench/ten_kernels.cpp"));
  std::vector<double> samples(3);
  std::ranges::generate(samples, [&] { return seconds([&] { run_command(compile); }); });

  const std::string program = shell_word(scratch.path() / "kernels");
  const std::string libraries = shell_word(beside_program("lib"));
  run_command(compiler + " " + object + " -o " + program + " -L" + libraries +
              " -lcubist -Wl,-rpath-link," + libraries);
  run_command("CUBIST_DEVICE=cpu LD_LIBRARY_PATH=" + libraries + " " + program);
  return {budget_row(name, "s", median(samples), 3, "ten kernels at -O2, " + version)};
}

std::vector<Row> time_gcc(const Device& /*device*/) {
  return time_ten_kernels("compile-gcc", "g++");
}

std::vector<Row> time_clang(const Device& /*device*/) {
  return time_ten_kernels("compile-clang", "clang++-22");
}

std::vector<Row> time_first_run(const Device& /*device*/) {
  const std::filesystem::path source = CUBIST_SOURCE_FOLDER;
  if (!exists(source / ".git")) throw Skipped("it needs the repository at " + source.string());
  const ScratchFolder scratch;
  run_command("git clone --quiet " + shell_word(source) + " " + shell_word(scratch.path()));
  const double elapsed = seconds([&] {
    run_command("cd " + shell_word(scratch.path()) +
                " && CCACHE_DISABLE=1 taskset --cpu-list 0,1 ./dev run");
  });
  return {budget_row("first-run", "s", elapsed, 8 * 60, "./dev run in a new clone, on two cores")};
}

const Registration gcc_row({.name = "compile-gcc", .backend = "cpu", .run = time_gcc});
const Registration clang_row({.name = "compile-clang", .backend = "cpu", .run = time_clang});
const Registration first_run_row(
    {.name = "first-run", .backend = "cpu", .run = time_first_run, .on_request = true});

}  // namespace
}  // namespace cubist::bench
