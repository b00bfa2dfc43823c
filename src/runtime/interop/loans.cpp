#include "runtime/interop/loans.hpp"

#include <memory>

#include "base/per_thread.hpp"
#include "runtime/interop/adopted.hpp"
#include "runtime/streams/access.hpp"

namespace cubist::runtime {
namespace {

using detail::RuntimeAccess;

/// It holds neither the memory nor the stream, so it may outlast both.
struct Loan {
  const StreamState* stream;
  TensorDescription description;
  AnyTensor tensor;
};

/// Direct-mapped, with room for the weights and activations of a model.
struct RecentLoans {
  static constexpr unsigned bits = 11;
  std::array<std::unique_ptr<Loan>, std::size_t{1} << bits> slots;

  std::unique_ptr<Loan>& slot_for(const TensorDescription& tensor) {
    return slots[tensor.hash() >> (64 - bits)];
  }
};

}  // namespace

const AnyTensor* borrow_tensor(const Stream& stream, const TensorDescription& tensor) {
  const StreamState& state = RuntimeAccess::state(stream);
  std::unique_ptr<Loan>& loan = base::per_thread<RecentLoans>().slot_for(tensor);
  if (loan == nullptr || loan->stream != &state || loan->description != tensor)
    loan = std::make_unique<Loan>(&state, tensor, view_dlpack(stream, tensor.view()));
  return may_borrow(stream, tensor.first, loan->tensor.buffer().size_bytes()) ? &loan->tensor
                                                                              : nullptr;
}

bool may_borrow(const Stream& stream, const std::byte* first, std::size_t bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(first);
  return RuntimeAccess::state(stream).is_alone_at(start, start + bytes);
}

bool has_own_capture(const Stream& stream) { return RuntimeAccess::state(stream).has_capture(); }

void give_back_finished(const Stream& stream) {
  DeviceState& device = RuntimeAccess::state(stream).device();
  if (device.kept_for_graphs().is_empty() && device.dropped().is_empty()) return;
  if (stream.is_capturing()) return;  // which forbids freeing memory
  device.kept_for_graphs().collect_all();
  device.dropped().collect();
}

}  // namespace cubist::runtime
