#pragma once

#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "hal/queue.hpp"
#include "runtime/allocation.hpp"

namespace cubist::runtime {

/// The commands of a graph, and a handle to each allocation and kernel that they use.
/// It is not thread-safe.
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

  /// For what is allocated during the capture. Once the user has dropped it, it serves again.
  void add_scratch(Allocation& allocation);
  /// With a new handle; null if there is none of about this size.
  Allocation* reuse_scratch(std::size_t bytes);
  /// From now on, any stream may use what was allocated.
  void close();

  [[nodiscard]] const std::vector<hal::Command>& commands() const { return commands_; }
  /// One for each allocation.
  [[nodiscard]] std::span<const Access> accesses() const { return accesses_; }

 private:
  std::vector<hal::Command> commands_;
  std::unordered_set<std::shared_ptr<const hal::Kernel>> kernels_;
  std::vector<Access> accesses_;
  std::unordered_map<const Allocation*, std::size_t> numbers_;  ///< Among the accesses.
  std::vector<Allocation*> scratch_;
};

/// `doing` completes "cannot ...".
[[noreturn]] void reject_during_capture(std::string_view doing);
[[noreturn]] void reject_scratch();
/// For calls that name no stream. Throws if this thread is capturing any stream of the device.
void require_no_capture_by_this_thread(const DeviceState& device, std::string_view doing);

}  // namespace cubist::runtime
