// print and comment.

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>
#include <thread>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

std::string output_of(const std::function<void()>& action) {
  testing::internal::CaptureStdout();
  EXPECT_NO_THROW(action());
  return testing::internal::GetCapturedStdout();
}

std::string printed_by(const Device& device, const Trial& trial, const IntKernel& kernel) {
  return output_of([&] { run(device, trial, 1, kernel); });
}

std::vector<std::string> sorted_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

DEVICE_TEST(Print, Structs) {
  const auto kernel = [](Input in, Output /*out*/) {
    print("{2} {0:.1f} {1}\n", Vec<F32, 3>(F32(in[0]), 0.5, 1), in[0], Complex<F32>(1, F32(in[0])));
  };
  EXPECT_EQ(printed_by(device, {.in = {7}}, kernel), "[1, 7] [7.0, 0.5, 1.0] 7\n");
}

DEVICE_TEST(Print, EveryType) {
  if (!device.properties().target.supports.float64)
    GTEST_SKIP() << "the device does not support F64";
  const auto kernel = [](Input in, Output /*out*/) {
    for (int k = 0; k <= static_cast<int>(Element::f64); ++k) {
      const Type type{static_cast<Element>(k)};
      if (type.is_bool()) continue;
      const Number value = type.is_float() ? cast(type, cast<F32>(in[0]) / 2) : cast(type, in[0]);
      print("{} {}\n", type.name(), value);
    }
    const Vec<I32, 4> lanes(in[0], 0, 1, 2);
    print("{} {} {:.1f} {:x}\n", in[0] < 0, lanes > 0, cast<F64>(lanes), cast<U8>(lanes));
  };
  const auto expected = [](const std::string& index) {
    return "I8 -3\nI16 -3\nI32 -3\nI64 -3\nU8 253\nU16 65533\nU32 4294967293\n"
           "U64 18446744073709551613\nIndex " +
           index +
           "\nE4M3 -1.5\nE5M2 -1.5\nF16 -1.5\nBF16 -1.5\nTf32 -1.5\nFlex32 -1.5\nF32 -1.5\n"
           "F64 -1.5\ntrue [false, false, true, true] [-3.0, 0.0, 1.0, 2.0] [fd, 0, 1, 2]\n";
  };
  EXPECT_EQ(printed_by(device, {.in = {-3}}, kernel), expected("4294967293"));
  EXPECT_EQ(printed_by(device, {.in = {-3}, .wide_index = true}, kernel),
            expected("18446744073709551613"));
}

DEVICE_TEST(Print, SpecsMeanWhatTheyDoInStdFormat) {
  if (!device.properties().target.supports.float64)
    GTEST_SKIP() << "the device does not support F64";
  static constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::string text = printed_by(device, {}, [](Input /*in*/, Output /*out*/) {
    print("{0:5}|{0:<5}|{0:*^5}|{0:+}|{0: }|{0:05}|{0:é>4}|{0:<05}|{0:c}\n", 42);
    print("{0:#x} {0:#X} {0:#b} {0:#o} {0:#07x} {1:#o} {2}\n", -42, 0, INT64_MIN);
    print("{0} {0:.2f} {0:e} {0:.3G} {0:+09.1f} {0:.3} {1:a} {2} {3}\n", 1234.5, 1.5F, 0.1F, 1e100);
    print("{:05} {:F} {} {} {}\n", infinity, -infinity, std::nan(""), -0.0, 1e-45F);
    print("{0:6}|{0:d}|{1:>4}|{1:3s}|{2}\n", true, "né", 'c');
  });
  EXPECT_EQ(text,
            "   42|42   |*42**|+42| 42|00042|éé42|42   |*\n"
            "-0x2a -0X2A -0b101010 -052 -0x002a 0 -9223372036854775808\n"
            "1234.5 1234.50 1.234500e+03 1.23E+03 +001234.5 1.23e+03 1.8p+0 0.1 1e+100\n"
            "  inf -INF nan -0 1e-45\n"
            "true  |1|  né|né |c\n");
}

DEVICE_TEST(Print, TextStaysText) {
  const std::string odd = std::string("%s %n {} {0} \"\\ */ $0 \xFF ") + '\0' + "\n";
  const std::string text = printed_by(device, {.in = {7}}, [&](Input in, Output /*out*/) {
    print("100%d {{{2}}} {1} {0}", odd, in[0], std::string_view("}{"));
    print("");
    print("}}{{\n");
  });
  EXPECT_EQ(text, "100%d {}{} 7 " + odd + "}{\n");
}

DEVICE_TEST(Print, EachUnitThatGetsThereWritesWholeLines) {
  const Trial trial{.grid = {.cubes = 3, .units = 70}};
  const std::string text = printed_by(device, trial, [](Input /*in*/, Output /*out*/) {
    if_ (unit_pos() % 3 == 0) return;
    for (const Index k : range(unit_pos() % 4)) print("{} {} {}\n", cube_pos(), unit_pos(), k);
    print("the same\n");
  });
  std::ostringstream expected;
  for (int unit = 0; unit < 3 * 70; ++unit) {
    if (unit % 70 % 3 == 0) continue;
    for (int k = 0; k < unit % 70 % 4; ++k) {
      expected << unit / 70 << " " << unit % 70 << " " << k << "\n";
    }
    expected << "the same\n";
  }
  EXPECT_EQ(sorted_lines(text), sorted_lines(expected.str()));
}

void say(Comptime<std::string> word, I32 number) { print("{} {}\n", word, number); }

DEVICE_TEST(Print, LaunchesComeOutInOrderAndOnce) {
  const auto three_launches = [&] {
    launch<say>(device, Grid{}, "one", 1);
    launch_unchecked<say>(device, Grid{}, "two", 2);
    launch<say>(device, Grid{}, "one", 3);
    device.sync();
  };
  EXPECT_EQ(output_of(three_launches), "one 1\ntwo 2\none 3\n");
  EXPECT_EQ(output_of([&] { device.sync(); }), "");
}

DEVICE_TEST(Print, ThreadsLoseNoLines) {
  constexpr int threads = 4;
  constexpr int launches = 50;
  const std::string text = output_of([&] {
    std::vector<std::jthread> running;
    for (int thread = 0; thread < threads; ++thread) {
      running.emplace_back([&, thread] {
        for (int k = 0; k < launches; ++k) {
          launch<say>(device, Grid{}, "one", (thread * launches) + k);
          device.sync();
        }
      });
    }
  });
  std::string expected;
  for (int k = 0; k < threads * launches; ++k) expected += "one " + std::to_string(k) + "\n";
  EXPECT_EQ(sorted_lines(text), sorted_lines(expected));
}

DEVICE_TEST(Print, AFullLogCountsWhatItLostAndKeepsTheFault) {
  if (is_interpreter(device)) GTEST_SKIP() << "it prints without a log";
  const Device reporting =
      Device::open(device.properties().name, {.checks = Checks::report, .log = LogLevel::warning});
  constexpr int log_words = 1 << 22;
  constexpr int units = log_words + 1024;
  const auto kernel = [](Input in, Output out) {
    print(".");
    if_ (absolute_pos() == units - 1) out[0] = in[5];
  };
  testing::internal::CaptureStderr();
  const std::string text = output_of([&] {
    expect_error(ErrorKind::check_failed, {"index 5"},
                 [&] { run(reporting, {.grid = cover(units)}, 1, kernel); });
  });
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr(" 1024 prints were lost"));
  EXPECT_EQ(text.size(), log_words);
  EXPECT_EQ(printed_by(reporting, {}, [](Input /*in*/, Output /*out*/) { print("again"); }),
            "again");
}

DEVICE_TEST(Print, BadFormatsAreRefusedAtTheirLine) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"{} {}", "takes 2 values, but was given 3"},
      {"{} {} {} {}", "takes 4 values, but was given 3"},
      {"{0} {2}", "has no {1}"},
      {"{} {1} {}", "number all of them, or none"},
      {"{} {} {", "unmatched {: write {{"},
      {"{} {} {} }", "unmatched }: write }}"},
      {"{x} {} {}", "has {x}, but a placeholder looks like"},
      {"{99999999999999999999999} {} {}", "a placeholder looks like"},
      {"{:f} {} {}", "{:f} for I32: its type letters are"},
      {"{} {:x} {}", "{:x} for F32"},
      {"{} {} {:d}", "{:d} for text"},
      {"{:.2} {} {}", "only a float has a precision"},
      {"{} {:#f} {}", "only an integer has a base"},
      {"{} {} {:+}", "only a number has a sign"},
      {"{} {:.} {}", "it must read [[fill]align]"},
      {"{:L} {} {}", "it must read [[fill]align]"},
      {"{:1000} {} {}", "at most 999"},
  };
  for (const auto& mistake : mistakes) {
    expect_refused(device, ErrorKind::invalid_kernel, {mistake.second}, [&](Input in, Output out) {
      blame_next_line();
      print(mistake.first, in[0], 1.5F, "text");
      out[0] = 1;
    });
  }
  expect_refused(device, ErrorKind::invalid_kernel, {"at most 1024 lanes", "given 1025"},
                 [](Input in, Output /*out*/) {
                   const Vec<I32, 64> v = in[0];
                   blame_next_line();
                   print("", v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, 0);
                 });
}

DEVICE_TEST(Comment, ReachesTheDumpsAndStaysAComment) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(testing::TempDir()) / ("comment-" + std::to_string(getpid()));
  const Device dumping = Device::open(device.properties().name, {.dump_folder = folder.string()});
  expect_outputs(dumping, {.in = {4}}, {5}, [](Input in, Output out) {
    comment("the next stage");
    comment(std::string("$0 ${:uid} %1 \\\ntrap; ud2 */ \" \r exit; \xFF") + '\0' + "!");
    out[0] = in[0] + 1;
  });
  int files = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".hsaco") continue;  // machine code
    const std::string text = (std::ostringstream() << std::ifstream(file.path()).rdbuf()).str();
    EXPECT_NE(text.find("the next stage"), std::string::npos) << file.path();
    ++files;
  }
  EXPECT_GT(files, 0);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace cubist::test
