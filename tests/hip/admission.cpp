// The self-test that a GPU must pass before `hip` opens.

#include <cubist/compile.hpp>
#include <cubist/detail/selftest.hpp>

#include "hip/with_stand_in.hpp"
#include "support/temporary_folder.hpp"

namespace cubist::test {
namespace {

namespace selftest = detail::selftest;

using Answers = std::vector<std::vector<std::byte>>;

const Environment untrusting{{"CUBIST_DRIVER_BEHAVIOUR", ""}};

/// What a GPU that works reads back in each case.
Answers right_answers() {
  const Target target = target_named("gfx942");
  const Device reference = Device::open("check", selftest::trial_options(target));
  Answers answers;
  for (const selftest::Case& each : selftest::quick_cases(target)) {
    const AnyBuffer result = each.run(reference);
    result.read_bytes(answers.emplace_back(result.size() * result.element_type().bytes()));
  }
  return answers;
}

/// The stand-in runs no code, so it is told what each read is to find.
void answer_with(Model& model, Answers answers) {
  model.after_copy_to_host = [answers, next = std::size_t{0}](std::span<std::byte> bytes) mutable {
    const std::vector<std::byte>& answer = answers.at(next++);
    ASSERT_EQ(bytes.size(), answer.size());
    std::ranges::copy(answer, bytes.begin());
  };
}

TEST(HipAdmission, AGpuThatComputesNothingIsRefusedEachTime) {
  with_stand_in(
      [](Model& model) {
        for (int k = 0; k < 2; ++k) {
          expect_error(ErrorKind::unavailable,
                       {"hip:0, Stand-in (gfx942) with HIP 7.1.25424, gave a wrong result",
                        "Element 0 is 0 on hip:0", "cubist selftest hip:0"},
                       [] { Device::open("hip"); });
          EXPECT_EQ(model.modules_loaded, 1);
        }
        setenv("CUBIST_DEVICE", "hip:1", 1);
        expect_error(ErrorKind::unavailable, {"hip:1", "self-test"}, [] { Device::open(); });
      },
      untrusting);
}

TEST(HipAdmission, OneWrongBitInTheLastResultIsRefused) {
  with_stand_in(
      [](Model& model) {
        Answers answers = right_answers();
        answers.back().end()[-4] ^= std::byte{1};
        answer_with(model, answers);
        expect_error(ErrorKind::unavailable, {"multiply_accumulate", "Element 511 is"},
                     [] { Device::open("hip"); });
      },
      untrusting);
}

TEST(HipAdmission, APassIsRememberedForThatGpuAndDriverOnly) {
  // Each new process runs this test from its start, and must come to the same folder.
  std::optional<TemporaryFolder> cache;
  if (std::getenv("STAND_IN_CACHE") == nullptr)
    setenv("STAND_IN_CACHE", cache.emplace().path().c_str(), 1);
  const auto open = [](const char* name) {
    return Device::open(name, {.cache_folder = std::getenv("STAND_IN_CACHE")});
  };
  with_stand_in(
      [&](Model& model) {
        model.loads_code = false;  // which may pass, and is not held against the GPU
        expect_error(ErrorKind::unavailable, {"cannot run its self-test", "HIP error 209"},
                     [&] { open("hip"); });
        model.loads_code = true;
        answer_with(model, right_answers());
        const Device device = open("hip");
        EXPECT_GT(model.modules_loaded, 20);
        EXPECT_EQ(device.statistics().kernels_compiled, 0);
        EXPECT_EQ(model.bytes_in_use, 0);
      },
      untrusting);
  with_stand_in(
      [&](Model& model) {
        open("hip");
        EXPECT_EQ(model.modules_loaded, 0);
        expect_error(ErrorKind::unavailable, {"wrong result"}, [&] { open("hip:1"); });
      },
      untrusting);
  with_stand_in(
      [&](Model& model) {
        model.version = rocm_6_2;
        expect_error(ErrorKind::unavailable, {"wrong result"}, [&] { open("hip"); });
      },
      untrusting);
  unsetenv("STAND_IN_CACHE");
}

}  // namespace
}  // namespace cubist::test
