#pragma once

#include <utility>

namespace cubist::trace {

/// While one exists, this thread records kernels for export to another runtime, which reads no log.
/// The language then leaves out the assertions that it would add by itself.
class Exporting {
 public:
  Exporting() : outer_(std::exchange(active, true)) {}
  Exporting(const Exporting&) = delete;
  Exporting& operator=(const Exporting&) = delete;
  ~Exporting() { active = outer_; }

  static bool is_active() { return active; }

 private:
  static inline thread_local bool active = false;
  bool outer_;
};

}  // namespace cubist::trace
