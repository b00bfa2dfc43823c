// Choosing a device, its options, and the environment variables that stand for them.

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// Sets an environment variable while it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

TEST(Devices, TheDefaultIsTheFirstAvailableButNeverCheck) {
  const Variable unset("CUBIST_DEVICE", "");
  const std::vector<DeviceInfo> all = devices();
  const auto first = std::ranges::find_if(all, &DeviceInfo::available);
  ASSERT_NE(first, all.end());
  EXPECT_EQ(Device::open().properties().name, first->name);
  EXPECT_NE(first->name, "check");
}

TEST(Devices, TheVariableChoosesAndANameOverridesIt) {
  const Variable chosen("CUBIST_DEVICE", "check");
  EXPECT_EQ(Device::open().properties().name, "check");
  EXPECT_EQ(Device::open("cpu").properties().name, "cpu");
}

TEST(Devices, EachListedOneOpensOrGivesItsReason) {
  for (const DeviceInfo& info : devices()) {
    if (info.available) {
      EXPECT_EQ(Device::open(info.name), Device::open(info.name));
      EXPECT_EQ(Device::open(info.name).properties().description, info.description);
    } else {
      expect_error(ErrorKind::unavailable, {info.description}, [&] { Device::open(info.name); });
    }
  }
}

TEST(Devices, BadNamesListTheGoodOnes) {
  for (const std::string name :
       {"gpu", "c pu", "cpu:", "cuda:-1", "cuda:1x", ":0", "cuda:99999999999"}) {
    expect_error(ErrorKind::invalid_argument, {"'" + name + "'", "cpu", "cuda:N", "check"},
                 [&] { Device::open(name); });
  }
  expect_error(ErrorKind::unavailable, {"no device cpu:1", "cpu:0"}, [] { Device::open("cpu:1"); });
}

TEST(Options, BadVariablesListTheGoodValues) {
  for (const auto& [name, good] : {std::pair{"CUBIST_DEVICE", "cpu"},
                                   {"CUBIST_CHECKS", "silent, report"},
                                   {"CUBIST_LOG", "off, warning, info"},
                                   {"CUBIST_PLANE_SIZE", "4, 8, 16, 32, 64"}}) {
    const Variable bad(name, "5");
    expect_error(ErrorKind::invalid_argument, {name, "'5'", good}, [] { Device::open(); });
  }
  expect_error(ErrorKind::invalid_argument, {"plane size", "'12'", "4, 8, 16, 32, 64"},
               [] { Device::open("cpu", {.plane_size = 12}); });
}

/// The ways in which a value arrives from a shell, a file of variables, or Windows.
std::vector<std::string> variants(const std::string& value) {
  std::string upper = value;
  std::ranges::transform(upper, upper.begin(), toupper);
  return {value,
          upper,
          " " + value + "\t",
          value + "\n",
          value + "\r",
          '"' + value + '"',
          "' " + upper + "'\r\n"};
}

TEST(Options, AreReadAsPeopleTypeThem) {
  constexpr std::size_t gibibyte = 1 << 30;
  const std::vector<std::tuple<const char*, std::vector<std::string>, DeviceOptions>> settings{
      {"CUBIST_CHECKS", {"report", "1", "on", "true", "yes"}, {.checks = Checks::report}},
      {"CUBIST_CHECKS", {"silent", "0", "off", "default", ""}, {}},
      {"CUBIST_LOG", {"off", "0", "false", "none"}, {.log = LogLevel::off}},
      {"CUBIST_LOG", {"info", "1"}, {.log = LogLevel::info}},
      {"CUBIST_TUNE", {"off", "0", "false", "no", "disabled"}, {.tune = false}},
      {"CUBIST_TUNE", {"on", "1", "true"}, {.tune = true}},
      {"CUBIST_PLANE_SIZE", {"8"}, {.plane_size = 8}},
      {"CUBIST_THREADS", {"1", "01"}, {.threads = 1}},
      {"CUBIST_THREADS", {"0", "all", "auto"}, {}},
      {"CUBIST_INSTRUCTION_SET", {"native", "auto"}, {.instruction_set = InstructionSet::native}},
      {"CUBIST_MEMORY_CAP",
       {"8g", "8gb", "8GiB", "8Gi", "8 GB", "8192m", "8589934592", "8589934592b"},
       {.memory_cap_bytes = 8 * gibibyte}},
      {"CUBIST_MEMORY_CAP", {"1.5g", "1536M"}, {.memory_cap_bytes = gibibyte * 3 / 2}},
      {"CUBIST_MEMORY_CAP", {"0", "off", "none", "unlimited", "-1"}, {}},
      {"CUBIST_CACHE_LIMIT", {".5t"}, {.cache_limit_bytes = 512 * gibibyte}},
      {"CUBIST_CACHE_LIMIT", {"off", "unlimited"}, {.cache_limit_bytes = SIZE_MAX}},
      {"CUBIST_CACHE", {"off", "0", "false", "f", "/dev/null"}, {.cache_folder = "OFF"}},
      {"CUBIST_DUMP", {"off", "0", "no"}, {.dump_folder = ""}},
      {"CUBIST_DUMP_TARGET", {"sm_90"}, {.dump_target = "sm_90"}},
      {"CUBIST_DUMP_TARGET", {"off", "0"}, {}},
      {"CUBIST_PROFILE", {"off", "0", "false"}, {.profile_file = ""}}};
  for (const auto& [name, values, options] : settings) {
    const Device expected = Device::open("cpu", options);
    for (const std::string& value : values) {
      for (const std::string& typed : variants(value)) {
        const Variable variable(name, typed);
        EXPECT_EQ(Device::open("cpu"), expected) << name << "=" << typed;
      }
    }
  }
  for (const std::string& typed : variants("check")) {
    const Variable variable("CUBIST_DEVICE", typed);
    EXPECT_EQ(Device::open().properties().name, "check");
    EXPECT_EQ(Device::open(typed).properties().name, "check");
  }
}

TEST(Options, WhatCannotBeMeantGetsAMessage) {
  const std::vector<std::tuple<const char*, std::vector<std::string>, std::string>> mistakes{
      {"CUBIST_MEMORY_CAP", {"1,5G", "1.5", "-8G", "8X", "G", "nan", "inf", "1e30", "80%"}, "1.5G"},
      {"CUBIST_CACHE_LIMIT", {"on", "8 G B"}, "1.5G"},
      {"CUBIST_DUMP",
       {"1", "ON", "true", "t", "stdout", "2", "1.5", "-2", "ptx", "SPIRV"},
       "path of a folder"},
      {"CUBIST_CACHE", {"8GB", "512 MiB", "4096", "10%"}, "CUBIST_CACHE_LIMIT"},
      {"CUBIST_PROFILE", {"1", "yes", "2"}, "path of a file"},
      {"CUBIST_CACHE", {"$HOME/cache", "~nobody/cache"}, "no shell has expanded"},
      {"CUBIST_DUMP_TARGET", {"cuda", "only"}, "sm_90"}};
  for (const auto& [name, values, advice] : mistakes) {
    for (const std::string& value : values) {
      const Variable variable(name, value);
      expect_error(ErrorKind::invalid_argument, {name, value, advice}, [] { Device::open("cpu"); });
    }
  }
}

TEST(Options, APlainNameIsAFolder) {
  for (const std::string name : {"dumps", "2d", "2026-12-31/a", "./8GB", "./ptx", "g", "."}) {
    const Variable variable("CUBIST_DUMP", name);
    EXPECT_EQ(Device::open("cpu"), Device::open("cpu", {.dump_folder = name}));
    EXPECT_NE(Device::open("cpu"), Device::open("cpu", {.dump_folder = ""}));
  }
}

TEST(Options, AVariableEqualsItsOptionWhichOverridesIt) {
  const Device by_options = Device::open("cpu", {.checks = Checks::report, .plane_size = 8});
  const Variable checks("CUBIST_CHECKS", "report");
  const Variable plane("CUBIST_PLANE_SIZE", "8");
  EXPECT_EQ(Device::open("cpu"), by_options);
  EXPECT_EQ(Device::open("cpu", {.plane_size = 4}).properties().target.plane_size, 4);
}

namespace inner {
void plain_name(Slice<I32> out) { out[0] = 1; }
}  // namespace inner
template <class T, int N>
void templated(Slice<I32> out) {
  out[0] = N;
}

TEST(Options, TheLogNamesEachKernelOnce) {
  const Variable log("CUBIST_LOG", "info");
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(1);
  testing::internal::CaptureStderr();
  launch<inner::plain_name>(device, {}, out);
  launch<inner::plain_name>(device, {}, out);
  launch<templated<std::pair<int, Vec<F32, 2>>, 3>>(device, {}, out);
  launch<[](Slice<I32> out) { out[0] = 2; }>(device, {}, out);
  launch<inner::plain_name>.named("my 100%s")(device, {}, out);
  const std::string text = testing::internal::GetCapturedStderr();
  for (const std::string name : {"plain_name", "templated", "lambda", "my 100%s"}) {
    EXPECT_THAT(text, HasSubstr("compiled " + name + " for cpu"));
  }
  EXPECT_EQ(std::ranges::count(text, '\n'), 4) << text;
}

class Dumps : public testing::Test {
 protected:
  Dumps() {
    std::string pattern = testing::TempDir() + "cubist-XXXXXX";
    root_ = mkdtemp(pattern.data());
  }
  ~Dumps() override { fs::remove_all(root_); }

  fs::path root_;
};

TEST_F(Dumps, HoldTheIrAndTheCodeUnderASafeName) {
  for (const DeviceInfo& info : devices()) {
    if (!info.available) continue;
    const fs::path folder = root_ / info.name / "new";
    const Variable dump("CUBIST_DUMP", folder);
    const Device device = Device::open(info.name);
    const Buffer<int> out = device.zeros<int>(1);
    launch<inner::plain_name>.named("../1 \"odd\"\n*/ name")(device, {}, out);
    EXPECT_EQ(out.read()[0], 1);
    std::set<std::string> extensions;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(root_ / info.name)) {
      if (file.is_directory()) continue;
      EXPECT_EQ(file.path().parent_path(), folder);
      EXPECT_THAT(file.path().filename(), HasSubstr("odd"));
      EXPECT_GT(file.file_size(), 0);
      extensions.insert(file.path().extension());
    }
    EXPECT_THAT(extensions, testing::Contains(".mlir")) << info.name;
    if (!is_interpreter(device)) {
      EXPECT_GT(extensions.size(), 1) << info.name;
    }
  }
}

TEST_F(Dumps, MayHoldOnlyTheCodeForOtherTargets) {
  const Device device =
      Device::open("cpu", {.dump_folder = root_, .dump_target = "only,sm_90,gfx942,browser"});
  launch<inner::plain_name>(device, {}, device.zeros<int>(1));
  std::vector<std::string> names;
  for (const fs::directory_entry& file : fs::directory_iterator(root_)) {
    EXPECT_GT(file.file_size(), 0);
    names.push_back(file.path().filename());
  }
  using testing::EndsWith;
  EXPECT_THAT(names,
              testing::UnorderedElementsAre(EndsWith(".sm_90.ptx"), EndsWith(".gfx942.hsaco"),
                                            EndsWith(".browser.wgsl")));
}

TEST_F(Dumps, FolderThatCannotBeMadeIsAnError) {
  std::ofstream(root_ / "file") << "kept";
  const Device device = Device::open("cpu", {.dump_folder = root_ / "file" / "below"});
  const Buffer<int> out = device.zeros<int>(1);
  expect_error(ErrorKind::invalid_argument, {"file/below", "CUBIST_DUMP"},
               [&] { launch<inner::plain_name>(device, {}, out); });
  EXPECT_EQ(out.read()[0], 0);
  fs::remove(root_ / "file");
  launch<inner::plain_name>(device, {}, out);
  EXPECT_EQ(out.read()[0], 1);
}

TEST_F(Dumps, FileThatCannotBeWrittenIsAnError) {
  // The folder's path is legal, but leaves no room for a file's name.
  fs::path folder = root_;
  while (folder.native().size() < PATH_MAX - 12) {
    folder /= std::string(folder.native().size() < PATH_MAX - 256 ? 200 : 4, 'd');
  }
  const Device device = Device::open("cpu", {.dump_folder = folder});
  expect_error(ErrorKind::invalid_argument, {"cannot write the dump", "CUBIST_DUMP"},
               [&] { launch<inner::plain_name>(device, {}, device.zeros<int>(1)); });
}

}  // namespace
}  // namespace cubist::test
