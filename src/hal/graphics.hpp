#pragma once

#include <cstddef>
#include <memory>

#include "cubist/vulkan.hpp"
#include "hal/queue.hpp"

namespace cubist::hal {

/// What a device that is the application's own adds. `cubist/vulkan.hpp` describes each call.
class Graphics {
 public:
  virtual ~Graphics() = default;

  /// The first `bytes` of the buffer.
  virtual std::unique_ptr<Memory> adopt_buffer(VkBuffer_T* buffer, std::size_t bytes) = 0;
  virtual TimelinePoint submit() = 0;
  virtual void wait_for(TimelinePoint point) = 0;
  virtual void release() = 0;
};

}  // namespace cubist::hal
