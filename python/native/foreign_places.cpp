#include "foreign_places.hpp"

#include <atomic>

namespace cubist::python {
namespace {

/// It only grows, so that readers take no lock. Two threads may add the same item.
template <class Item>
class GrowingList {
 public:
  template <class Matches>
  const Item* find(const Matches& matches) const {
    for (const Node* node = first_.load(); node != nullptr; node = node->next) {
      if (matches(node->item)) return &node->item;
    }
    return nullptr;
  }

  const Item* add(Item item) {
    auto* node = new Node{std::move(item), first_.load()};
    while (!first_.compare_exchange_weak(node->next, node)) {
    }
    return &node->item;
  }

 private:
  struct Node {
    Item item;
    const Node* next;
  };

  std::atomic<const Node*> first_ = nullptr;
};

struct KeptDevice {
  DLDevice location;
  Device device;
};

struct KeptStream {
  Device device;
  void* native;
  Stream stream;
};

GrowingList<KeptDevice> kept_devices;
GrowingList<KeptStream> kept_streams;

}  // namespace

const Device& device_of(const ForeignArray& array) {
  const DLDevice location = array.location();
  const KeptDevice* kept =
      kept_devices.find([&](const KeptDevice& each) { return are_same(each.location, location); });
  if (kept == nullptr) kept = kept_devices.add({location, Device::open(array.device_name())});
  return kept->device;
}

const Stream* kept_stream_of(const ForeignArray& array, const Device& device) {
  void* native = array.native_stream();
  const KeptStream* kept = kept_streams.find(
      [&](const KeptStream& each) { return each.native == native && each.device == device; });
  if (kept == nullptr) {
    if (!array.has_lasting_stream()) return nullptr;
    kept = kept_streams.add({device, native, adopt_stream(device, native)});
  }
  runtime::give_back_finished(kept->stream);
  return &kept->stream;
}

}  // namespace cubist::python
