#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "trace/search/forks.hpp"
#include "trace/search/host_code.hpp"
#include "trace/search/stack_watch.hpp"

namespace cubist::trace {

/// Many iterations of one loop, in search of host state that it carries.
///
/// It starts with *steady* stretches, whose iterations all take one path, until each arm in the
/// loop has been in one. A stretch ends once the stack repeats. Then the paths vary between
/// iterations.
class LongRun {
 public:
  /// What the recording may still spend on more than the least.
  struct Budget {
    int varied_trips;
    bool allows_extras;
    bool allows_following_statics;
  };

  /// `statics` are those that the kernel's code refers to.
  LongRun(const Forks& forks, std::size_t loop, std::span<const HostCode::Static> statics,
          std::vector<std::uint32_t> ignored_words, Random& random);

  [[nodiscard]] std::size_t loop() const { return loop_; }
  int way_through(std::size_t fork);
  /// At the back edge: whether to run another iteration.
  bool goes_on(StackRange stack, Budget budget);
  /// Why it ended, unless they are empty.
  Suspects& suspects() { return suspects_; }

 private:
  bool plan_stretch(bool allows_extras);
  bool stretch_goes_on(StackRange stack, Budget budget);
  int count_changed_statics();

  const Forks& forks_;
  std::size_t loop_;
  std::span<const HostCode::Static> statics_;
  Random& random_;
  StackWatch watch_;
  Suspects suspects_;
  std::vector<std::uint32_t> static_values_;

  bool is_steady_ = true;
  int trips_ = 0;  ///< In this stretch, or since the last.
  int extra_stretches_ = 0;
  std::size_t next_arm_ = 0;                     ///< Among those of the loop's members.
  std::unordered_map<std::size_t, int> steady_;  ///< By fork: its way in this stretch.
  std::unordered_set<std::size_t> watched_arms_;
};

}  // namespace cubist::trace
