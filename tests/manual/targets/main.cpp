// Prints the columns of docs/features.md as JSON.

#include <cstdio>

#include <cubist/compile.hpp>
#include <cubist/error.hpp>

#include "capabilities.hpp"

namespace {

using namespace cubist;
using command::flags_of;
using command::Json;

constexpr int skipped = 77;

Json column_of(const Target& target) {
  return {{"Support", flags_of(target.supports)},
          {"Features", flags_of(target.features)},
          {"Guarantees", flags_of(target.guarantees)},
          {"Limits",
           {{"plane_size", target.plane_size},
            {"max_units", target.max_units},
            {"max_shared_bytes", target.max_shared_bytes},
            {"max_local_bytes", target.max_local_bytes}}}};
}

}  // namespace

int main() try {
  Json columns;
  for (const std::string& name : target_names()) {
    const Json column = column_of(target_named(name));
    // AMD's chips are many, and most are alike.
    const std::string shown = name == "gfx90a"           ? "gfx942"
                              : name.starts_with("gfx1") ? "gfx1100"
                                                         : name;
    if (column != column_of(target_named(shown)))
      throw Error(ErrorKind::internal, name + " needs a column");
    columns[shown] = column;
  }
  for (const char* name : {"vulkan", "webgpu", "cpu", "check"}) {
    const Device device = Device::open(name, {.instruction_set = InstructionSet::avx2});
    columns[name] = column_of(device.properties().target);
  }
  std::puts(columns.dump().c_str());
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  const bool is_absent =
      error.kind() == ErrorKind::unavailable || error.kind() == ErrorKind::unsupported;
  return is_absent ? skipped : 1;
}
