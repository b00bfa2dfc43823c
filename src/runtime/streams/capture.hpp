#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "cubist/runtime/profile.hpp"
#include "hal/queue.hpp"
#include "runtime/memory/allocation.hpp"

namespace cubist::runtime {

/// The commands of a graph, and a handle to each allocation and kernel that they use. Only `hold`
/// and the `note`s are thread-safe.
class Capture : public hal::Commands {
 public:
  Capture() = default;
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() override;

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override;
  void copy(const hal::Copy& copy) override { commands_.emplace_back(copy); }
  void clear(const hal::Clear& clear) override { commands_.emplace_back(clear); }
  void hold(std::span<const Access> accesses);

  // What the capturing thread's default stream does meanwhile runs once, and is not replayed. That
  // is a forgotten stream argument if it touches the graph's data, so these and `hold` then throw.
  void note_allocation_beside(Allocation& allocation);
  void note_work_beside(std::span<const Access> accesses);
  void note_fresh_numbers_beside(Allocation& allocation);
  /// At the end. Throws if all the work went to the default stream.
  void require_own_work() const;

  /// For what is allocated during the capture. Once the user has dropped it, it serves again.
  void add_scratch(Allocation& allocation);
  /// With a new handle; null if there is none of about this size.
  Allocation* reuse_scratch(std::size_t bytes);
  /// From now on, any stream may use what was allocated.
  void close();
  /// Drops the handles that the `note`s took. No stream may be locked.
  void forget_work_beside();

  /// A run of commands that a profile times under one name.
  struct Mark {
    Activity activity;
    std::string name;
    Work work;
    std::size_t first = 0;
    std::size_t end = SIZE_MAX;
  };
  /// Gives its place.
  std::size_t begin_mark(Mark mark) {
    mark.first = commands_.size();
    marks_.push_back(std::move(mark));
    return marks_.size() - 1;
  }
  void end_mark(std::size_t place) {
    if (place < marks_.size()) marks_[place].end = std::min(marks_[place].end, commands_.size());
  }
  /// In the order of their first commands.
  [[nodiscard]] const std::vector<Mark>& marks() const { return marks_; }

  [[nodiscard]] const std::vector<hal::Command>& commands() const { return commands_; }
  /// One for each allocation.
  [[nodiscard]] std::span<const Access> accesses() const { return accesses_; }

 private:
  /// What the default stream has done to an allocation.
  enum class Beside : std::uint8_t {
    allocated,
    /// Allocated, then filled from no older buffer. A replay would only fill it the same way.
    constant,
    written,
  };
  void remember(Allocation& allocation, Beside what);

  std::vector<hal::Command> commands_;
  std::vector<Mark> marks_;
  std::unordered_set<std::shared_ptr<const hal::Kernel>> kernels_;
  std::vector<Access> accesses_;
  std::unordered_map<const Allocation*, std::size_t> numbers_;  ///< Among the accesses.
  std::vector<Allocation*> scratch_;
  std::mutex mutex_;
  std::unordered_map<Allocation*, Beside> beside_;  ///< With a handle to each.
  bool has_work_beside_ = false;                    ///< Other than making constants.
};

/// `doing` completes "cannot ...".
[[noreturn]] void reject_during_capture(std::string_view doing);
[[noreturn]] void reject_scratch();
/// For calls that name no stream. Throws if this thread is capturing any stream of the device.
void require_no_capture_by_this_thread(const OpenDevice& device, std::string_view doing);

}  // namespace cubist::runtime
