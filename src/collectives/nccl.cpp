#include "collectives/nccl.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "base/shared_library.hpp"
#include "cubist/error.hpp"
#include "cubist/runtime/interop.hpp"

namespace cubist::collectives {
namespace {

// The parts of NCCL and of NVIDIA's driver that are used, so that building needs neither.

using Status = int;
constexpr Status invalid_usage = 5;
struct UniqueId {
  std::array<char, 128> bytes;
};

struct Libraries {
  std::string lack;  ///< Empty if all was found.
  base::SharedLibrary nccl{"libnccl.so.2"};
  base::SharedLibrary driver{"libcuda.so.1"};

  template <class Signature>
  Signature* find(base::SharedLibrary& library, const char* name) {
    auto* function = library.require<Signature*>(name);
    if (function == nullptr && lack.empty())
      lack = (library.is_open() ? "undefined symbol: " : "") + library.failure();
    return function;
  }

  using Reduce = Status(const void* in, void* out, std::size_t count, int type,
                        int reduction_or_root, void* communicator, void* stream);
  using Gather = Status(const void* in, void* out, std::size_t count, int type, void* communicator,
                        void* stream);
  using Join = Status(void** communicator, int ranks, UniqueId id, int rank);
  using Explain = const char*(Status status);
  using OfHandle = Status(void* handle);

  Explain* explain = find<Explain>(nccl, "ncclGetErrorString");
  Status (*make_id)(UniqueId*) = find<Status(UniqueId*)>(nccl, "ncclGetUniqueId");
  Join* join = find<Join>(nccl, "ncclCommInitRank");
  OfHandle* destroy = find<OfHandle>(nccl, "ncclCommDestroy");
  Reduce* all_reduce = find<Reduce>(nccl, "ncclAllReduce");
  Reduce* reduce_scatter = find<Reduce>(nccl, "ncclReduceScatter");
  Reduce* broadcast = find<Reduce>(nccl, "ncclBroadcast");
  Gather* all_gather = find<Gather>(nccl, "ncclAllGather");
  Status (*context_of)(void*, void**) = find<Status(void*, void**)>(driver, "cuStreamGetCtx");
  OfHandle* push_context = find<OfHandle>(driver, "cuCtxPushCurrent_v2");
  Status (*pop_context)(void**) = find<Status(void**)>(driver, "cuCtxPopCurrent_v2");
};

const Libraries& api() {
  static const auto& libraries = *new Libraries;  // a communicator may be static too
  return libraries;
}

void check(Status status, const std::string& doing) {
  if (status == 0) return;
  throw Error(ErrorKind::driver, "NCCL cannot " + doing + ": " + api().explain(status));
}

/// NCCL works on the GPU whose context is current.
class CurrentGpu {
 public:
  explicit CurrentGpu(const Stream& stream) {
    if (api().context_of(native_handle(stream), &context_) != 0 ||
        api().push_context(context_) != 0) {
      throw Error(ErrorKind::driver, "cuda cannot make the stream's GPU current");
    }
  }
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu() { api().pop_context(&context_); }

 private:
  void* context_ = nullptr;
};

std::optional<int> nccl_type(Element element) {
  using enum Element;
  constexpr std::array by_number{i8, u8, i32, u32, i64, u64, f16, f32, f64, bf16};
  const auto* found = std::ranges::find(by_number, element == boolean ? u8 : element);
  if (found == by_number.end()) return {};
  return static_cast<int>(found - by_number.begin());
}

int nccl_reduction(Reduction reduction) {
  using enum Reduction;
  constexpr std::array by_number{sum, product, max, min};
  return static_cast<int>(std::ranges::find(by_number, reduction) - by_number.begin());
}

}  // namespace

Nccl::Nccl(const Ranks& ranks, const Device& device) {
  struct Offer {
    int is_ready;
    UniqueId id;
  } mine{};
  std::string trouble = api().lack;
  if (trouble.empty() && ranks.rank() == 0) {
    if (const Status status = api().make_id(&mine.id)) trouble = api().explain(status);
  }
  mine.is_ready = trouble.empty() ? 1 : 0;
  const std::vector<Offer> offers = ranks.exchange(mine);
  if (const auto late = std::ranges::find(offers, 0, &Offer::is_ready); late != offers.end()) {
    if (trouble.empty()) trouble = "rank " + std::to_string(late - offers.begin()) + " lacks it";
    throw Error(ErrorKind::unavailable, "NCCL is not available: " + trouble +
                                            "\n  Transport::mpi does without it, through the host");
  }
  const CurrentGpu current(device);
  void* communicator = nullptr;
  const Status status = api().join(&communicator, ranks.size(), offers[0].id, ranks.rank());
  check(status, status == invalid_usage
                    ? "join the ranks, perhaps as two share a GPU (Transport::mpi allows that)"
                    : "join the ranks");
  communicator_.reset(communicator);
}

void Nccl::Destroy::operator()(void* communicator) const { api().destroy(communicator); }

bool Nccl::can_run(const Call& call) {
  return !call.reduces() || nccl_type(call.in.element_type().element);
}

void Nccl::queue(const Call& call) const {
  const void* in = pointer_of(call.stream, call.in);
  void* out = pointer_of(call.stream, call.out);
  void* stream = native_handle(call.stream);
  void* group = communicator_.get();
  const Type held = call.in.element_type();
  // What is only moved goes as bytes, whatever its type.
  const int type = *nccl_type(call.reduces() ? held.element : Element::u8);
  const std::size_t count = call.count() * (call.reduces() ? 1 : held.bytes());
  const int reduction = nccl_reduction(call.reduction);
  const CurrentGpu current(call.stream);
  switch (call.operation) {
    case Operation::all_reduce:
      return check(api().all_reduce(in, out, count, type, reduction, group, stream), "reduce");
    case Operation::all_gather:
      return check(api().all_gather(in, out, count, type, group, stream), "gather");
    case Operation::reduce_scatter:
      return check(api().reduce_scatter(in, out, count, type, reduction, group, stream), "scatter");
    case Operation::broadcast:
      return check(api().broadcast(in, out, count, type, call.root, group, stream), "broadcast");
  }
}

}  // namespace cubist::collectives
