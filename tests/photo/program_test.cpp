// The photo program as a user runs it.

#include <png.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include "photo/image/image.hpp"
#include "sample_files.hpp"
#include "support/every_device.hpp"

namespace photo::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

struct Outcome {
  int status;
  std::string output;
  std::string errors;
};

Outcome run_photo(const Folder& folder, const std::string& arguments,
                  const std::string& device = "cpu", const std::string& cache = "off") {
  const Folder streams;
  const auto word = [](const std::filesystem::path& path) { return "'" + path.string() + "'"; };
  // Without a runtime folder, which a desktop session has, Mesa's drivers complain on stderr.
  const std::string command =
      "export XDG_RUNTIME_DIR=" + word(streams.path()) + " && " + "cd " + word(folder.path()) +
      " && CUBIST_LOG=warning CUBIST_DEVICE=" + device + " CUBIST_CACHE=" + cache + " " +
      word(std::filesystem::read_symlink("/proc/self/exe").replace_filename("photo")) + " " +
      arguments + " >" + word(streams.path() / "out") + " 2>" + word(streams.path() / "err");
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), streams.read("out"), streams.read("err")};
}

void expect_refusal(const Outcome& outcome, const std::string& message) {
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.output, "");
  EXPECT_THAT(outcome.errors, HasSubstr(message));
  EXPECT_EQ(std::ranges::count(outcome.errors, '\n'), 1) << outcome.errors;
}

std::string one_pixel() { return png_file({1, 1, PNG_COLOR_TYPE_RGB, 8, {1, 2, 3}}); }

TEST(PhotoProgram, ASecondRunSaysThatItLoadedItsKernels) {
  const Folder folder;
  folder.write("in.png", one_pixel());
  EXPECT_THAT(run_photo(folder, "in.png", "cpu", "cache").output, HasSubstr("compile:"));
  EXPECT_THAT(
      run_photo(folder, "in.png", "cpu", "cache").output,
      AllOf(HasSubstr("4 kernels from the disk cache"), testing::Not(HasSubstr("compile:"))));
}

DEVICE_TEST(PhotoProgram, BlursThenEqualisesAndReports) {
  const Folder folder;
  folder.write("my in.png", png_file({5, 1, PNG_COLOR_TYPE_GRAY, 8, {0, 0, 160, 0, 0}}));
  const Outcome outcome = run_photo(folder, "'my in.png' out.png", device.properties().name);
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.errors, "");
  EXPECT_THAT(outcome.output, AllOf(HasSubstr(device.properties().description),
                                    HasSubstr("ms for 4 kernels"), HasSubstr("GB/s")));
  // The blur gives 10, 40, 60, 40, 10. Two of the three pixels that are not 40 are darker.
  EXPECT_THAT(read_image(folder.path() / "out.png").pixels,
              ElementsAre(0xFF000000, 0xFFAAAAAA, 0xFFFFFFFF, 0xFFAAAAAA, 0xFF000000));
}

TEST(PhotoProgram, NamesTheOutputAfterTheInput) {
  const Folder folder;
  folder.write("dot.png", one_pixel());
  ASSERT_EQ(run_photo(folder, "dot.png").status, 0);
  EXPECT_THAT(read_image(folder.path() / "dot-equalised.png").pixels, ElementsAre(0xFF030201));
  EXPECT_EQ(folder.read("dot.png"), one_pixel());
}

TEST(PhotoProgram, ABadInputGetsOneLineAndOverwritesNothing) {
  const Folder folder;
  folder.write("out.png", "precious");
  folder.write("empty.png", "");
  folder.write("text.jpg", "not a picture");
  folder.write("short.png", one_pixel().substr(0, 45));
  folder.write("short.jpg", jpeg_file({1, 1, 1, {7}}).substr(0, 200));
  for (const auto& [name, reason] :
       {std::pair<std::string, std::string>{"none.jpg", "No such file"},
        {".", "Is a directory"},
        {"empty.png", "the file is empty"},
        {"text.jpg", "it is neither a JPEG nor a PNG"},
        {"short.png", "the PNG is cut short"},
        {"short.jpg", "Premature end of JPEG file"}}) {
    expect_refusal(run_photo(folder, name + " out.png"), "cannot read " + name + ": " + reason);
  }
  EXPECT_EQ(folder.read("out.png"), "precious");
  EXPECT_EQ(folder.names().size(), 5);
}

TEST(PhotoProgram, ABadOutputGetsOneLineAndLeavesNothing) {
  const Folder folder;
  folder.write("in.png", one_pixel());
  folder.write("other.jpg", "precious");
  std::filesystem::create_directory(folder.path() / "folder.png");
  expect_refusal(run_photo(folder, "in.png other.jpg"), "must end in .png");
  expect_refusal(run_photo(folder, "in.png none/out.png"), "cannot write none/out.png: No such");
  expect_refusal(run_photo(folder, "in.png folder.png"), "cannot write folder.png: Is a directory");
  expect_refusal(run_photo(folder, "in.png out.png", "abacus"), "abacus");
  EXPECT_EQ(folder.read("other.jpg"), "precious");
  EXPECT_THAT(folder.names(), UnorderedElementsAre("in.png", "other.jpg", "folder.png"));
}

}  // namespace
}  // namespace photo::test
