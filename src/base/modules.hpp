#pragma once

// The program and its shared libraries, as the loader has mapped them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace cubist::base {

struct AddressRange {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] bool contains(std::uintptr_t address) const {
    return start <= address && address < end;
  }
};

/// A part of a module with one kind of access.
struct Segment {
  enum class Kind : std::uint8_t { code, constants, variables };

  AddressRange range;
  Kind kind;
  int module;
  bool has_fixed_address;  ///< Its module is not position-independent.
  bool has_thread_locals;  ///< Its module has.
};

/// By rising address. What the loader relocates and then protects counts as constants.
std::vector<Segment> loaded_segments();

/// What tells one build of a module from another. It is valid while the module is loaded.
struct ModuleBuild {
  std::string_view id;  ///< The linker's hash of its whole output; empty if it made none.
  std::vector<std::string_view> read_only_segments;
};

/// Of the module that holds an address; empty if none does.
ModuleBuild build_at(std::uintptr_t address);

/// How many modules have been unloaded so far.
std::uint64_t unloaded_modules();

/// False if the memory cannot be read: it may be gone, or mapped without access, as a GPU's is.
bool try_to_read(std::uintptr_t address, std::span<std::byte> bytes);

/// The function, or the cold part of one, that holds an address, according to the unwind tables.
std::optional<AddressRange> function_at(std::uintptr_t address);

}  // namespace cubist::base
