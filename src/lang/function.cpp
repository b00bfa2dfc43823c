#include "cubist/lang/function.hpp"

#include <string>

#include "cubist/error.hpp"

namespace cubist::detail {

void reject_empty_function(Location where) {
  const std::string message = "this Function is empty: test it with a native if before calling it";
  reject(where, message);
  throw Error(ErrorKind::invalid_kernel, message);
}

}  // namespace cubist::detail
