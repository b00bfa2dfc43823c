#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "base/modules.hpp"
#include "trace/search/host_code.hpp"

namespace cubist::runtime {

/// A copy of the static variables that a kernel's code refers to, and of what they point to.
///
/// Machine code gives only where an object starts, so what follows is watched too, on a guess. A
/// guessed word that changes without changing the kernel is taken for a neighbour, and let go.
class WatchedStatics {
 public:
  explicit WatchedStatics(std::span<const trace::HostCode::Static> statics);

  [[nodiscard]] bool have_changed() const;
  /// For when the kernel has recorded as before, with the values that they have now.
  void accept();

  [[nodiscard]] WatchedStatics as_now() const { return WatchedStatics(statics_); }
  /// For the variables that recording itself changes, such as the counters of a coverage build.
  void drop_changed_since(const WatchedStatics& earlier);

 private:
  struct Words {
    std::uintptr_t address;
    std::vector<std::uint32_t> values;
  };

  static bool have_changed(const Words& words, std::uintptr_t now_at);
  /// Where the words can be read now, which may be a copy; 0 if their memory is gone.
  [[nodiscard]] std::uintptr_t locate_pointee(const Words& words) const;
  void copy();
  void copy_guess(std::vector<Words>& to, base::AddressRange range, std::uintptr_t now_at) const;

  std::vector<trace::HostCode::Static> statics_;
  std::vector<Words> named_;  ///< One for each of the statics.
  std::vector<Words> following_;
  std::vector<Words> pointed_to_;
  mutable std::vector<std::uint32_t> copy_of_pointee_;
  std::set<std::uintptr_t> let_go_;
};

}  // namespace cubist::runtime
