// Code objects, as AMD's loader reads them.

#include <elf.h>

#include <cstring>
#include <map>
#include <string>
#include <thread>

#include <cubist/compile.hpp>

#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

class CodeObject {
 public:
  explicit CodeObject(const CompiledKernel& kernel)
      : bytes_(reinterpret_cast<const char*>(kernel.words.data()), 4 * kernel.words.size()) {}

  template <class T>
  [[nodiscard]] T at(std::size_t offset) const {
    T value;
    std::memcpy(&value, &bytes_.at(offset + sizeof value - 1) + 1 - sizeof value, sizeof value);
    return value;
  }
  [[nodiscard]] Elf64_Ehdr header() const { return at<Elf64_Ehdr>(0); }

  /// Where each exported symbol lies in the file.
  [[nodiscard]] std::map<std::string, std::size_t> symbols() const {
    std::map<std::string, std::size_t> found;
    for (std::size_t k = 0; k < header().e_shnum; ++k) {
      const Elf64_Shdr table = section(k);
      if (table.sh_type != SHT_DYNSYM) continue;
      for (std::size_t next = sizeof(Elf64_Sym); next < table.sh_size; next += sizeof(Elf64_Sym)) {
        const auto symbol = at<Elf64_Sym>(table.sh_offset + next);
        const Elf64_Shdr home = section(symbol.st_shndx);
        found[&bytes_.at(section(table.sh_link).sh_offset + symbol.st_name)] =
            symbol.st_value - home.sh_addr + home.sh_offset;
      }
    }
    return found;
  }

 private:
  [[nodiscard]] Elf64_Shdr section(std::size_t k) const {
    return at<Elf64_Shdr>(header().e_shoff + (k * sizeof(Elf64_Shdr)));
  }

  std::string bytes_;
};

struct KernelDescriptor {
  std::uint32_t static_shared_bytes;
  std::uint32_t scratch_bytes;
  std::uint32_t argument_bytes;
  std::array<std::uint32_t, 9> others;
  std::uint32_t resources_1;
  std::uint32_t resources_2;
  std::uint16_t properties;
};

void look_up(Slice<F32> data, F32 scale) {
  const auto squares = constants<F32>({0, 1, 4, 9});
  const auto words = shared<F32>(64);
  words[unit_pos()] = squares[cast<U32>(data[unit_pos()])] * scale;
  sync_cube();
  data[unit_pos()] = words[63 - unit_pos()];
}

CompiledKernel compile_for(const Target& target) {
  return compile<look_up>(target, {.units = 64}, placeholder<float>(), 2.0F);
}

TEST(CodeObjects, AreLinkedAndDescribeTheirKernelForEveryChip) {
  // The numbers of `EF_AMDGPU_MACH`.
  const std::map<std::string, unsigned> chips{
      {"gfx90a", 0x3F},  {"gfx942", 0x4C},  {"gfx950", 0x4F},  {"gfx1100", 0x41}, {"gfx1101", 0x46},
      {"gfx1102", 0x47}, {"gfx1103", 0x44}, {"gfx1150", 0x43}, {"gfx1151", 0x4A}, {"gfx1152", 0x55},
      {"gfx1153", 0x58}, {"gfx1200", 0x48}, {"gfx1201", 0x4E}};
  for (const std::string& name : target_names()) {
    if (target_named(name).backend != "hip") continue;
    SCOPED_TRACE(name);
    const CompiledKernel kernel = compile_for(target_named(name));
    EXPECT_EQ(kernel.format, CodeFormat::hsaco);
    EXPECT_THAT(kernel.json(), testing::HasSubstr(R"("format":"hsaco")"));
    EXPECT_EQ(kernel.plane_size, name.starts_with("gfx9") ? 64 : 32);
    const CodeObject object(kernel);
    EXPECT_EQ(object.header().e_type, ET_DYN);
    EXPECT_EQ(object.header().e_machine, EM_AMDGPU);
    EXPECT_EQ(object.header().e_flags & 0xFFU, chips.at(name));

    const auto symbols = object.symbols();
    EXPECT_THAT(symbols, testing::ElementsAre(testing::Key(kernel.entry),
                                              testing::Key(kernel.entry + ".kd")));
    const auto descriptor = object.at<KernelDescriptor>(symbols.at(kernel.entry + ".kd"));
    EXPECT_EQ(descriptor.static_shared_bytes, 0);
    EXPECT_EQ(descriptor.argument_bytes, kernel.argument_bytes) << "it has hidden arguments";
    EXPECT_EQ(descriptor.resources_1 >> 12U & 0xFFU, 0xF0) << "round to even, keep subnormals";
    EXPECT_EQ((descriptor.properties & 0x400U) != 0, kernel.plane_size == 32);
  }
}

TEST(CodeObjects, AreTheSameFromThreadsThatLinkAtOnce) {
  const Target target = target_named("gfx942");
  const std::vector<std::uint32_t> expected = compile_for(target).words;
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int k = 0; k < 3; ++k) EXPECT_EQ(compile_for(target).words, expected);
    });
  }
}

TEST(CodeObjects, NeedAKnownChipAsItIs) {
  Target target = target_named("gfx1100");
  target.plane_size = 64;
  expect_error(ErrorKind::invalid_argument, {"not that of gfx1100"}, [&] { compile_for(target); });
  target.architecture = "gfx1030";
  expect_error(ErrorKind::invalid_argument, {"gfx1030", "gfx942"}, [&] { compile_for(target); });
}

}  // namespace
}  // namespace cubist::test
