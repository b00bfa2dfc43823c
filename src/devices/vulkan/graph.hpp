#pragma once

// A graph is a secondary command buffer.

#include "devices/vulkan/queue.hpp"

namespace cubist::vulkan {

std::unique_ptr<hal::Graph> record_graph(const Adapter& adapter, const Connection& api,
                                         const Allocator& allocator, Queue& queue,
                                         std::span<const hal::Command> commands);

VkCommandBuffer commands_of(const hal::Graph& graph);

}  // namespace cubist::vulkan
