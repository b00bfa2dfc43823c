// What no emulator shows of AMD's code: its waits and cache operations, which are held to the code
// sequences of the memory model in LLVM's "User Guide for AMDGPU Backend".

#include <regex>
#include <sstream>
#include <string>

#include <gmock/gmock.h>

#include "named_drivers.hpp"

namespace cubist::test {
namespace {

using Data = Slice<U32>;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// The instructions that access or order memory, without their registers: `a; b; c; `.
std::string memory_instructions(const char* chip, Kernel kernel) {
  const Subject subject = amd_assembly(chip, kernel);
  static const std::regex wanted(R"(^\t(global_|buffer_|ds_|s_wait(cnt|_.*cnt)|s_barrier))");
  static const std::regex operand(R"(,? ([vsa][\d\[][^ ,]*|off\b|null|offset:\d+|-?\d+\b|0x\w+))");
  std::istringstream assembly(subject.outcome(subject.given));
  std::string found;
  for (std::string line; std::getline(assembly, line);) {
    if (std::regex_search(line, wanted))
      found += std::regex_replace(line.substr(1), operand, "") + "; ";
  }
  return found;
}

/// Regular expressions. A release follows a store, and an acquire precedes a load.
struct MemoryModel {
  const char* chip;
  const char* device_release;
  const char* device_acquire;
  const char* cube_release;
  const char* cube_acquire;
  const char* barrier;
  const char* shared_wait;
};

// A workgroup stays within one compute unit on CDNA, and so shares one L1 cache. On RDNA it spans
// two, each with an L0.
constexpr std::array models{
    MemoryModel{"gfx90a", R"(s_waitcnt vmcnt\(0\)[^;]*; )",
                R"(s_waitcnt vmcnt\(0\)[^;]*; buffer_wbinvl1_vol; )", "(s_waitcnt[^;]*; )*",
                "(s_waitcnt[^;]*; )*", "s_barrier; ", R"(lgkmcnt\(0\); )"},
    MemoryModel{"gfx942", R"(buffer_wbl2 sc1; s_waitcnt vmcnt\(0\)[^;]*; )",
                R"(s_waitcnt vmcnt\(0\)[^;]*; buffer_inv sc1; )", "(s_waitcnt[^;]*; )*",
                "(s_waitcnt[^;]*; )*", "s_barrier; ", R"(lgkmcnt\(0\); )"},
    MemoryModel{"gfx1100", "s_waitcnt_vscnt; ",
                R"((vmcnt\(0\)[^;]*|vscnt); buffer_gl1_inv; buffer_gl0_inv; )", "s_waitcnt_vscnt; ",
                "buffer_gl0_inv; ", "s_barrier; ", R"(lgkmcnt\(0\); )"},
    MemoryModel{"gfx1201", "s_wait_storecnt[^;]*; ",
                "s_wait_(load|store)cnt[^;]*; global_inv scope:SCOPE_DEV; ",
                "s_wait_storecnt[^;]*; ", "global_inv scope:SCOPE_SE; ",
                "s_barrier_signal; s_barrier_wait; ", "dscnt; "}};

class AmdMemoryModel : public testing::TestWithParam<MemoryModel> {
 protected:
  /// With any further waits between the parts.
  static void expect_sequence(Kernel kernel, std::initializer_list<std::string> parts) {
    std::string pattern;
    for (const std::string& part : parts) pattern += part + "(s_wait[^;]*; )*";
    EXPECT_THAT(memory_instructions(GetParam().chip, kernel), ContainsRegex(pattern));
  }
};

constexpr const char* store = "global_store[^;]*; ";
constexpr const char* load = "global_load[^;]*; ";

/// Stores, synchronises, and loads what another unit has stored.
template <auto Synchronise>
void exchange(Data data) {
  data[unit_pos() + 1] = 7;
  Synchronise(data.as<Atomic<U32>>()[0]);
  data[unit_pos() + 2048] = data[1024 - unit_pos()];
}

TEST_P(AmdMemoryModel, OrdersAnUpdateAcrossTheDevice) {
  expect_sequence(
      exchange<[](auto&& flag) { flag.exchange(1, std::memory_order_acq_rel); }>,
      {store, GetParam().device_release,
       "global_atomic_swap[^;]*; (s_wait[^;]*; )*[^;]*" + std::string(GetParam().device_acquire),
       load});
}

TEST_P(AmdMemoryModel, OrdersAStoreAndALoadAcrossTheDevice) {
  expect_sequence(exchange<[](auto&& flag) { flag.store(1, std::memory_order_release); }>,
                  {store, GetParam().device_release, store});
  expect_sequence(exchange<[](auto&& flag) { std::ignore = flag.load(std::memory_order_acquire); }>,
                  {"global_load[^;]* (glc|sc1|scope:SCOPE_DEV)[^;]*; [^;]*" +
                       std::string(GetParam().device_acquire),
                   load});
}

TEST_P(AmdMemoryModel, OrdersAFenceAcrossTheDevice) {
  const Kernel kernel = exchange<[](auto&&) { atomic_fence(std::memory_order_acq_rel); }>;
  expect_sequence(kernel, {store, GetParam().device_release});
  expect_sequence(kernel, {GetParam().device_acquire, load});
}

TEST_P(AmdMemoryModel, OrdersBuffersAtSyncStorage) {
  expect_sequence(
      exchange<[](auto&&) { sync_storage(); }>,
      {store, GetParam().cube_release, GetParam().barrier, GetParam().cube_acquire, load});
}

TEST_P(AmdMemoryModel, OrdersOnlySharedMemoryAtSyncCube) {
  const Kernel kernel = [](Data data) {
    const auto words = shared<U32>(128);
    words[unit_pos()] = cast<U32>(unit_pos());
    sync_cube();
    data[unit_pos()] = words[127 - unit_pos()];
  };
  expect_sequence(kernel, {"ds_(write|store)[^;]*; [^;]*" + std::string(GetParam().shared_wait),
                           GetParam().barrier, "ds_(read|load)"});
  EXPECT_THAT(memory_instructions(GetParam().chip, kernel), Not(HasSubstr("_inv")));
}

// CDNA 2's instruction flushes them.
TEST(AmdAtomics, KeepSubnormalsByCompareExchangeWhereTheyMust) {
  const Kernel add = [](Data data) { data.as<Atomic<F32>>()[unit_pos()].fetch_add(1); };
  EXPECT_THAT(memory_instructions("gfx90a", add), Not(HasSubstr("atomic_add")));
  EXPECT_THAT(memory_instructions("gfx90a", add), HasSubstr("global_atomic_cmpswap"));
  EXPECT_THAT(memory_instructions("gfx942", add), HasSubstr("global_atomic_add_f32"));
}

INSTANTIATE_TEST_SUITE_P(, AmdMemoryModel, testing::ValuesIn(models),
                         [](const auto& each) { return each.param.chip; });

// LLD would reset LLVM's options, of which one gives PTX's shared memory addresses of 32 bits.
TEST(AmdLinker, LeavesOtherTargetsAlone) {
  const Kernel kernel = [](Data data) {
    const auto words = shared<U32>(128);
    words[data[unit_pos()]] = 1;
    sync_cube();
    data[unit_pos()] = words[unit_pos()];
  };
  const Subject ptx = hopper_ptx(kernel);
  const std::string before = ptx.outcome(ptx.given);
  EXPECT_THAT(memory_instructions("gfx942", kernel), HasSubstr("ds_write"));
  EXPECT_EQ(ptx.outcome(ptx.given), before);
  EXPECT_THAT(before, ContainsRegex(R"(st\.shared\.b32\s+\[%r[0-9]+\])"));
}

}  // namespace
}  // namespace cubist::test
