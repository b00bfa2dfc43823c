// The library's kernels for warpgroups as NVIDIA's assembler judges them, with no GPU. They run on
// check, which also writes their PTX for sm_90.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "cubist/kernels/attention.hpp"
#include "cubist/kernels/matmul.hpp"
#include "support/every_device.hpp"
#include "support/tensors.hpp"

namespace cubist::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Assembled : public testing::Test {
 protected:
  void SetUp() override {
    if (std::system("command -v ptxas >/dev/null") != 0) GTEST_SKIP() << "ptxas is not installed";
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  /// Runs each configuration of the algorithm, and assembles it.
  void expect_each_at_full_speed(const std::vector<std::string>& names,
                                 const std::function<void(const std::string&)>& run) const {
    int assembled = 0;
    for (const std::string& name : starting_with("warpgroups", names)) {
      SCOPED_TRACE(name);
      run(name);
      device_.sync();
      for (const auto& file : std::filesystem::directory_iterator(folder_)) {
        const std::filesystem::path& path = file.path();
        if (path.extension() == ".ptx" && path.string().find("_warpgroups") != std::string::npos) {
          const std::string report = report_on(path);
          EXPECT_THAT(report, HasSubstr(" 0 bytes spill stores, 0 bytes spill loads"));
          // How it says that products are serialised, or that `setmaxnreg` is ignored.
          EXPECT_THAT(report, Not(HasSubstr("(C75")));
          ++assembled;
        }
        std::filesystem::remove(path);
      }
    }
    EXPECT_GT(assembled, 0);
  }

  [[nodiscard]] AnyTensor tensor(Type type, const Dimensions& shape) const {
    return TestTensor(device_, type, shape).tensor;
  }

 private:
  static std::string report_on(const std::filesystem::path& ptx) {
    const std::string command =
        "ptxas --verbose --gpu-name sm_90a --output-file /dev/null '" + ptx.string() + "' 2>&1";
    std::FILE* output = popen(command.c_str(), "r");
    std::string report(4096, '\0');
    report.resize(std::fread(report.data(), 1, report.size(), output));
    EXPECT_EQ(pclose(output), 0) << report;
    return report;
  }

  std::string folder_ = testing::TempDir() + "cubist-assembled-" + std::to_string(getpid()) +
                        testing::UnitTest::GetInstance()->current_test_info()->name();

 protected:
  const Device device_ = Device::open("check", {.dump_folder = folder_, .dump_target = "sm_90"});
};

TEST_F(Assembled, Matmul) {
  for (const Type type : {type_of<BF16>, type_of<E4M3>}) {
    const AnyTensor a = tensor(type, {16, 64});
    const AnyTensor b = tensor(type, {64, 64}).permute({1, 0});
    const AnyTensor out = tensor(type_of<BF16>, {16, 64});
    expect_each_at_full_speed(
        kernels::matmul_algorithms(device_, a, b, out),
        [&](const auto& name) { kernels::matmul(device_, a, b, out, {.algorithm = name}); });
  }
}

TEST_F(Assembled, MatmulWithAnEpilogueThatDivides) {
  const AnyTensor a = tensor(type_of<F16>, {40, 64});
  const AnyTensor b = tensor(type_of<F16>, {64, 64});
  const AnyTensor out = tensor(type_of<F16>, {40, 64});
  kernels::MatmulOptions options{.epilogue = [](const Vec<F32>& x, const Index&, const Index&,
                                                const Index&) { return x / (exp(-x) + 1); }};
  expect_each_at_full_speed({"warpgroups 128x128-turns-share-b", "warpgroups 128x256-share-b"},
                            [&](const auto& name) {
                              options.algorithm = name;
                              kernels::matmul(device_, a, b, out, options);
                            });
}

TEST_F(Assembled, Attention) {
  for (const int size : {64, 128, 256}) {
    const AnyTensor in = tensor(type_of<BF16>, {1, 1, 8, size});
    const AnyTensor out = tensor(type_of<BF16>, {1, 1, 8, size});
    kernels::AttentionOptions options{.causal = size != 64};
    expect_each_at_full_speed(kernels::attention_algorithms(device_, in, in, in, out, options),
                              [&](const auto& name) {
                                options.algorithm = name;
                                kernels::attention(device_, in, in, in, out, options);
                              });
  }
}

TEST_F(Assembled, AttentionWithTheUsersFunctions) {
  const AnyTensor in = tensor(type_of<BF16>, {1, 1, 8, 128});
  const AnyTensor out = tensor(type_of<BF16>, {1, 1, 8, 128});
  const auto expect_at_full_speed = [&](const kernels::AttentionOptions& options) {
    expect_each_at_full_speed({options.algorithm}, [&](const auto& /*name*/) {
      kernels::attention(device_, in, in, in, out, options);
    });
  };
  expect_at_full_speed({.algorithm = "warpgroups 128x128",
                        .mask_function = [](Index query, Index key) { return query - key < 4; }});
  expect_at_full_speed(
      {.algorithm = "warpgroups 128x64",
       .score_function = [](F32 score, Index, Index, Index, Index) { return tanh(score); }});
}

}  // namespace
}  // namespace cubist::test
