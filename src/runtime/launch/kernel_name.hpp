#pragma once

#include <string>
#include <string_view>

namespace cubist::runtime {

/// The kernel function's own name, without scopes or template arguments, out of the compiler's
/// spelling of `detail::kernel_signature<Kernel>`. A lambda is named `lambda`.
std::string kernel_name(std::string_view signature);

}  // namespace cubist::runtime
