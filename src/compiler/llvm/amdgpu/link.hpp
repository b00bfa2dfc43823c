#pragma once

#include <string>
#include <string_view>

namespace cubist::amdgpu {

/// A code object, which is a shared ELF file, from one relocatable object. It starts no process and
/// writes no file.
std::string link(std::string_view object);

}  // namespace cubist::amdgpu
