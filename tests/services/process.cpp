// The process around the runtime: its exit, its forks, its locale and its limit on file sizes.

#include <nlohmann/json.hpp>

#include "services/workspace.hpp"

namespace cubist::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

std::string probe(const std::string& device, const std::string& scene) {
  return "CUBIST_CACHE=off CUBIST_TUNE=off timeout 100 process-probe " + device + " " + scene;
}

/// Its output, and then its exit status. Drivers may chatter on standard error.
std::string outcome(const Device& device, const std::string& scene) {
  return Workspace().run(probe(device.properties().name, scene) + "; echo status $?").output;
}

bool runs_on_host(const Device& device) {
  return device.properties().name == "cpu" || device.properties().name == "check";
}

bool is_software_gpu(const Device& device) {
  return !runs_on_host(device) && !device.properties().is_gpu;
}

const std::string refused_at_exit = "refused: cannot [^\n]* while the process exits[^\n]*\n";

DEVICE_TEST(Exit, PrintsComeOut) {
  for (const char* scene : {"print", "print-and-exit-from-a-thread", "print-and-exit-in-a-capture"})
    EXPECT_EQ(outcome(device, scene), "said 1\nstatus 0\n") << scene;
  EXPECT_EQ(outcome(device, "print-and-fail"), "said 1\nstatus 7\n");
  EXPECT_THAT(
      outcome(device, "print-in-destructors"),
      MatchesRegex("said 1\nsaid 2\nsaid 3\nsaid 4\n" +
                   (device.properties().is_gpu ? refused_at_exit : "said 5\n") + "status 0\n"));
}

DEVICE_TEST(Exit, APendingReportFailsTheProcess) {
  const ProcessResult result = Workspace().run(
      "CUBIST_CHECKS=report " + probe(device.properties().name, "overrun") + "; echo $?");
  EXPECT_EQ(result.output, "1\n");
  EXPECT_THAT(result.errors, testing::AllOf(HasSubstr("main.cpp:"), HasSubstr("index 9")));
}

TEST(Exit, ARaceThatNobodyWasToldOfFailsTheProcess) {
  for (const auto& [scene, output] : {std::pair{"race", "1\n"},
                                      {"race-in-a-destructor", "1\n"},
                                      {"race-and-fail", "7\n"},
                                      {"race-and-end-the-thread", "1\n"},
                                      {"race-and-fork", "filled 1\nchild 0\n1\n"},
                                      {"cout", "buffered1\n"}}) {
    const ProcessResult result = Workspace().run(probe("check", scene) + "; echo $?");
    EXPECT_EQ(result.output, output) << scene;
    EXPECT_THAT(result.errors, HasSubstr("race")) << scene;
  }
  Workspace().expect(probe("check", "race-that-is-seen >/dev/null"), "");
}

TEST(Exit, ASignalHandlerCanEndAKernelThatNeverWould) {
  Workspace().expect(probe("cpu", "exit-from-a-signal"), "", "a device is busy");
}

DEVICE_TEST(Exit, AGlobalsDestructorRunsWhatIsCompiledWhileTheDriverLasts) {
  const std::string last = device.properties().is_gpu ? "(" + refused_at_exit + "){3}"
                                                      : "multiplied 8\ntuned 7\nreplayed 5 5\n";
  EXPECT_THAT(outcome(device, "compiled-in-a-destructor"),
              MatchesRegex("multiplied 8\ntuned 7\n" + last + "status 0\n"));
}

DEVICE_TEST(Exit, AThreadLocalsDestructorCompiles) {
  EXPECT_EQ(outcome(device, "new-in-a-threads-destructor"),
            "filled 1\nfilled 2\nmultiplied 8\nstatus 0\n");
}

DEVICE_TEST(Exit, AGlobalsDestructorCompilesOrIsRefused) {
  const auto gives = [&](const std::string& line) {
    return runs_on_host(device) ? line : refused_at_exit;
  };
  EXPECT_THAT(
      outcome(device, "new-in-a-destructor"),
      MatchesRegex("filled 1\n" + gives("filled 2\n") + gives("multiplied 8\n") + "status 0\n"));
  EXPECT_THAT(outcome(device, "warmed-in-a-destructor"),
              MatchesRegex(gives("filled 2\n") + "status 0\n"));
  EXPECT_THAT(outcome(device, "open-in-a-destructor"),
              MatchesRegex(gives("filled 2\n") + "status 0\n"));
}

const std::string refused_in_child = "refused: cannot [^\n]* child of fork[^\n]*\n";

DEVICE_TEST(Fork, TheChildWorksOrIsRefusedAndTheParentGoesOn) {
  const auto gives = [&](const std::string& line) {
    return runs_on_host(device) ? line : refused_in_child;
  };
  EXPECT_THAT(outcome(device, "fork"),
              MatchesRegex("filled 1\n" + gives("replayed 5 5\n") + gives("filled 1\n") +
                           gives("filled 2\n") + "child 0\nreplayed 5 5\nstatus 0\n"));
  EXPECT_THAT(outcome(device, "fork-after-listing"),
              MatchesRegex(gives("filled 1\n") + "child 0\nstatus 0\n"));
  EXPECT_THAT(outcome(device, "fork-and-print"),
              MatchesRegex("filled 1\n" + gives("said 1\n") + "child 0\nstatus 0\n"));
  EXPECT_EQ(outcome(device, "fork-first"), "filled 1\nchild 0\nstatus 0\n");
  EXPECT_THAT(outcome(device, "fork-with-a-print"),
              MatchesRegex("(child 0\nsaid 1|said 1\nchild 0)\nstatus 0\n"));
}

TEST(Fork, ALockThatAnotherThreadHeldIsNeverWaitedFor) {
  const Device cpu = Device::open("cpu");
  EXPECT_THAT(outcome(cpu, "fork-during-a-call"),
              MatchesRegex(refused_in_child + "child 0\nstatus 0\n"));
  // As with many cores, glibc then unmaps the stacks of the threads that the child has lost.
  setenv("GLIBC_TUNABLES", "glibc.pthread.stack_cache_size=0", 1);
  EXPECT_THAT(
      outcome(cpu, "fork-beside-a-busy-thread"),
      MatchesRegex("filled 1\n((filled 1\n|" + refused_in_child + ")child 0\n){30}status 0\n"));
  unsetenv("GLIBC_TUNABLES");
}

DEVICE_TEST(Locale, ADecimalCommaChangesNothing) {
  const Workspace space;
  if (space.run("localedef --inputfile=de_DE --charmap=ISO-8859-1 ./de_DE").status != 0)
    GTEST_SKIP() << "localedef has no sources (Debian: locales)";
  const auto run = [&](const std::string& locale, const std::string& half) {
    const ProcessResult result =
        space.run("LOCPATH=$PWD LC_ALL=" + locale + " CUBIST_LOG=info CUBIST_PROFILE=trace " +
                  probe(device.properties().name, "locale"));
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.output, testing::StartsWith("the host writes " + half + "\n1.5 1500.75 "));
    EXPECT_THAT(result.errors, testing::Not(testing::ContainsRegex("[0-9],[0-9]")));
    EXPECT_THAT(nlohmann::json::parse(read_file(space.path("trace"))).dump(), HasSubstr("1234.5"));
    return result.output.substr(result.output.find('\n'));
  };
  EXPECT_EQ(run("de_DE", "0,5"), run("C", "0.5"));
}

DEVICE_TEST(FileLimit, CostsOnlyTheCaches) {
  const ProcessResult result =
      Workspace().run("export HOME=$PWD XDG_CACHE_HOME=$PWD; (ulimit -f 0; cache-probe " +
                      device.properties().name + " 0 2; echo \"; status $?\") 2>&1 | cat");
  EXPECT_THAT(result.output,
              testing::EndsWith(is_software_gpu(device) ? "file sizes, or use cpu\n; status 1\n"
                                                        : "compiled 2, loaded 0; status 0\n"));
}

TEST(FileLimit, ADumpIsAnErrorAndATraceKeepsTheOldOne) {
  const Workspace space;
  space.expect(
      "ulimit -f 1; CUBIST_DUMP=dump cache-probe cpu 0 1; echo $?; find dump -size +1k -type f",
      "1\n", "File too large");
  space.expect(
      "echo old >trace; ulimit -f 1; CUBIST_CACHE=off CUBIST_LOG=off CUBIST_PROFILE=trace "
      "cache-probe check 0 20 >/dev/null && cat trace*",
      "old\n", "File too large");
}

TEST(FileLimit, ATraceMayBeALinkOrAPipe) {
  const Workspace space;
  const std::string run = "CUBIST_LOG=off cache-probe check 0 1";
  space.expect("touch real; ln -s real link; CUBIST_PROFILE=link " + run +
                   " >/dev/null; grep -c traceEvents real",
               "1\n");
  space.expect("CUBIST_PROFILE=/dev/stdout " + run + " | grep -c traceEvents", "1\n");
}

}  // namespace
}  // namespace cubist::test
