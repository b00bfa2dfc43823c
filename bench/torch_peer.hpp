#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cubist/runtime/device.hpp>

namespace cubist::bench {

/// One of the cases in `inputs/torch_peer.py`, in a Python process of its own on the same device.
/// It starts at once and prepares in the background, so several compile at the same time.
class TorchPeer {
 public:
  TorchPeer(const Device& device, const std::string& name, const std::vector<std::int64_t>& sizes);
  TorchPeer(const TorchPeer&) = delete;
  TorchPeer& operator=(const TorchPeer&) = delete;
  ~TorchPeer();

  /// Starts to prepare another case in place of this one, which must be ready or have been skipped.
  void switch_to(const std::string& name, const std::vector<std::int64_t>& sizes);
  /// Waits until the case has checked its result. Throws `Skipped` if there is no PyTorch.
  /// Call it on every peer before timing any, as preparing uses the device.
  void wait_until_ready();
  /// The seconds that one of `count` calls takes, with one wait after the last.
  double seconds_each(int count);

 private:
  std::string read_line();

  std::string name_;
  int socket_ = -1;
  std::optional<pid_t> process_;
  bool is_ready_ = false;
};

}  // namespace cubist::bench
