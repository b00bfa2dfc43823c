#pragma once

#include <cstddef>

namespace cubist::hal {

// A long range is shared among threads, since one core moves a fraction of what a GPU's bus does.

/// The ranges may overlap.
void copy_on_host(const std::byte* from, std::byte* to, std::size_t bytes);
void clear_on_host(std::byte* to, std::size_t bytes);

}  // namespace cubist::hal
