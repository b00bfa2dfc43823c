#pragma once

#include <functional>
#include <string_view>

namespace cubist {

/// Takes the text of one stage of a record's compilation, with a file extension for it.
/// Empty if nothing is dumped.
using Dump = std::function<void(std::string_view extension, std::string_view text)>;

}  // namespace cubist
