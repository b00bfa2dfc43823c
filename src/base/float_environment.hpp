#pragma once

#include <cfenv>

namespace cubist::base {

/// While one lives, this thread rounds to nearest and keeps subnormals, whatever the host program
/// has set. Needed wherever the host computes a kernel's floats, constant folding included.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace cubist::base
