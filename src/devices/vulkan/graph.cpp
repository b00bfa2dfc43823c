#include "devices/vulkan/graph.hpp"

#include <cstring>

#include <llvm/Support/MathExtras.h>

namespace cubist::vulkan {
namespace {

class Recording : public Recorder {
 public:
  Recording(const Adapter& adapter, const Connection& api, const Allocator& allocator)
      : Recorder(api, adapter.max_cubes),
        allocator_(allocator),
        pool_(api, adapter.queue_family, VK_COMMAND_BUFFER_LEVEL_SECONDARY) {}

  VkCommandBuffer commands() override { return pool_.commands; }

 private:
  VkDeviceAddress stage(std::span<const std::byte> arguments) override {
    constexpr std::size_t page_bytes = 64 << 10;
    if (pages_.empty() || used_bytes_ + arguments.size() > page_bytes) {
      pages_.push_back(allocator_.allocate(page_bytes, Purpose::upload));
      used_bytes_ = 0;
    }
    const std::size_t offset =
        std::exchange(used_bytes_, llvm::alignTo(used_bytes_ + arguments.size(), 64));
    std::memcpy(pages_.back().mapped + offset, arguments.data(), arguments.size());
    return pages_.back().address + offset;
  }

  const Allocator& allocator_;
  CommandPool pool_;
  std::vector<Buffer> pages_;
  std::size_t used_bytes_ = 0;
};

struct Graph : hal::Graph {
  Graph(Queue& owner, std::shared_ptr<Recording> recorded)
      : queue(owner), recording(std::move(recorded)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override { queue.retire(std::move(recording)); }

  Queue& queue;
  std::shared_ptr<Recording> recording;
};

}  // namespace

std::unique_ptr<hal::Graph> record_graph(const Adapter& adapter, const Connection& api,
                                         const Allocator& allocator, Queue& queue,
                                         std::span<const hal::Command> commands) {
  auto recording = std::make_shared<Recording>(adapter, api, allocator);
  const VkCommandBufferInheritanceInfo nothing{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferBeginInfo many_times{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                            .pInheritanceInfo = &nothing};
  check(api.vkBeginCommandBuffer(recording->commands(), &many_times), "record a graph");
  recording->run(commands);
  check(api.vkEndCommandBuffer(recording->commands()), "record a graph");
  auto graph = std::make_unique<Graph>(queue, std::move(recording));
  // For its kernels' `FirstRun`.
  if (!adapter.properties.is_gpu) graph->commands.assign(commands.begin(), commands.end());
  return graph;
}

VkCommandBuffer commands_of(const hal::Graph& graph) {
  return static_cast<const Graph&>(graph).recording->commands();
}

}  // namespace cubist::vulkan
