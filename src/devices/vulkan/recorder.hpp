#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "devices/vulkan/allocator.hpp"
#include "hal/queue.hpp"

namespace cubist::vulkan {

struct DeviceMemory : hal::Memory {
  Buffer buffer;
};

/// A set of device addresses.
class Ranges {
 public:
  [[nodiscard]] bool meets(std::uint64_t start, std::uint64_t bytes) const;
  void add(std::uint64_t start, std::uint64_t bytes);
  void clear() { ranges_.clear(); }

 private:
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
  };
  std::vector<Range> ranges_;  ///< Disjoint, and in order.
};

/// Turns commands into Vulkan's, with a barrier only where one's bytes overlap those of another
/// since the last barrier, and either writes. It is not thread-safe.
class Recorder : public hal::Commands {
 public:
  Recorder(const Connection& api, Extent max_cubes) : api_(api), max_cubes_(max_cubes) {}

  void launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) override;
  void copy(const hal::Copy& copy) override;
  void clear(const hal::Clear& clear) override;
  /// Runs a secondary command buffer after all earlier commands, and before all later ones.
  void execute(VkCommandBuffer recorded);
  /// Makes all later commands wait for all earlier ones.
  void barrier(bool for_host = false);

 protected:
  /// Where the next command goes.
  virtual VkCommandBuffer commands() = 0;
  /// Gives the address of a copy, which lasts until the next command has run.
  virtual VkDeviceAddress stage(std::span<const std::byte> arguments) = 0;
  /// For when `commands` is to give another buffer.
  void forget_pipeline() { bound_ = nullptr; }

 private:
  struct Access {
    std::uint64_t start;
    std::uint64_t bytes;
    bool writes;
  };
  /// Of one command.
  void order(std::span<const Access> accesses);

  const Connection& api_;
  Extent max_cubes_;
  VkPipeline bound_ = nullptr;
  Ranges read_;
  Ranges written_;
  std::vector<Access> accesses_;  ///< A member so that a launch allocates nothing.
};

}  // namespace cubist::vulkan
