#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <string>

#include "collectives/mpi.hpp"
#include "collectives/nccl.hpp"
#include "cubist/error.hpp"
#include "cubist/runtime/cache.hpp"

namespace cubist::collectives {
namespace {

using std::to_string;

std::string name_of(Operation operation) {
  static constexpr std::array names{"all_reduce", "all_gather", "reduce_scatter", "broadcast"};
  return names.at(static_cast<std::size_t>(operation));
}

/// What the ranks must agree on.
struct Summary {
  std::uint64_t count;
  Operation operation;
  Element element;
  Reduction reduction;
  int root;
  std::uint64_t is_valid;

  friend bool operator==(const Summary&, const Summary&) = default;

  [[nodiscard]] std::string describe() const {
    static constexpr std::array reductions{"sum", "product", "min", "max"};
    std::string call = name_of(operation) + " of " + to_string(count) + " " + Type{element}.name() +
                       " for each rank";
    if (is_valid == 0) return name_of(operation) + " with bad arguments";
    if (operation == Operation::all_gather) return call;
    if (operation == Operation::broadcast) return call + " from rank " + to_string(root);
    return call + " by " + reductions.at(static_cast<std::size_t>(reduction));
  }
};

/// Why the sizes or the places of the buffers are wrong; empty if they are not.
std::string layout_fault(const Call& call, const Ranks& ranks) {
  const bool scatters = call.operation == Operation::reduce_scatter;
  const bool has_parts = scatters || call.operation == Operation::all_gather;
  const AnyBuffer& whole = scatters ? call.in : call.out;
  const AnyBuffer& part = scatters ? call.out : call.in;
  const std::size_t parts = has_parts ? ranks.size() : 1;
  if (whole.size() != parts * part.size()) {
    return std::string(scatters ? "the input" : "the output") + " has " + to_string(whole.size()) +
           " elements, but needs " + (has_parts ? to_string(parts) + " times " : "") + "the " +
           to_string(part.size()) + (scatters ? " of the output" : " of the input");
  }
  const std::size_t own = has_parts ? ranks.rank() * part.size() : 0;
  // Offsets would not do: the two may be adoptions of the same memory.
  if (part.overlaps(whole) && !part.subbuffer(0, 1).overlaps(whole.subbuffer(own, 1))) {
    return has_parts ? "the buffers overlap elsewhere than in this rank's part"
                     : "the buffers overlap without being the same";
  }
  return {};
}

std::string fault_of(const Call& call, const Ranks& ranks, const Device& device) {
  if (call.stream.device() != device) {
    return "the stream is of " + call.stream.device().properties().name +
           ", but the communicator of " + device.properties().name;
  }
  for (const AnyBuffer* buffer : {&call.in, &call.out}) {
    if (buffer->size() != 0 && buffer->device() != device) {
      return "a buffer belongs to " + buffer->device().properties().name +
             ", but the communicator to " + device.properties().name;
    }
  }
  const Type type = call.in.element_type();
  if (call.out.element_type() != type) {
    return "the input holds " + type.name() + ", but the output " + call.out.element_type().name();
  }
  if (call.reduces() && type.is_bool() && call.reduction < Reduction::min) {
    return "Bool is reduced only by min and max";
  }
  if (call.root < 0 || call.root >= ranks.size()) {
    return "the root is " + to_string(call.root) + ", but the ranks are 0 to " +
           to_string(ranks.size() - 1);
  }
  return layout_fault(call, ranks);
}

/// Whether the ranks use NCCL. They all give the same answer, or all throw.
bool agree_on_nccl(const Ranks& ranks, const Device& device, CommunicatorOptions options) {
  struct Wish {
    Transport transport;
    int compares_calls;
    int has_cuda;
  };
  const auto wishes = ranks.exchange(Wish{options.transport, options.compare_calls ? 1 : 0,
                                          device.properties().target.backend == "cuda" ? 1 : 0});
  if (std::ranges::any_of(wishes, [&](Wish wish) {
        return wish.transport != wishes[0].transport ||
               wish.compares_calls != wishes[0].compares_calls;
      })) {
    throw Error(ErrorKind::invalid_argument, "the ranks give their communicator different options");
  }
  const auto other = std::ranges::find(wishes, 0, &Wish::has_cuda);
  if (other != wishes.end() && options.transport == Transport::nccl) {
    throw Error(ErrorKind::invalid_argument, "NCCL needs a cuda device on every rank, but rank " +
                                                 to_string(other - wishes.begin()) + " has none");
  }
  return other == wishes.end() && options.transport != Transport::mpi;
}

}  // namespace

class Communicator::Group {
 public:
  Group(Ranks ranks, const Device& device, const CommunicatorOptions& options)
      : ranks_(std::move(ranks)), device_(device), options_(options) {
    if (agree_on_nccl(ranks_, device, options)) nccl_.emplace(ranks_, device);
    options_.transport = nccl_ ? Transport::nccl : Transport::mpi;
  }

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] Transport transport() const { return options_.transport; }

  std::shared_ptr<Group> split(int group) {
    const std::scoped_lock lock(mutex_);
    if (const int least = std::ranges::min(ranks_.exchange(group)); least < 0) {
      throw Error(ErrorKind::invalid_argument,
                  "split: a group's number is at least 0, but a rank gave " + to_string(least));
    }
    return std::make_shared<Group>(ranks_.split(group), device_, options_);
  }

  void run(const Call& call) {
    if (detail::is_warming_up()) return;  // NCCL would write the real buffers
    if (detail::is_in_tuning_trial()) {
      throw Error(ErrorKind::invalid_argument,
                  name_of(call.operation) +
                      ": a tuner's candidate cannot call a collective, as "
                      "ranks take different numbers of samples: call it after the tuner's run");
    }
    const std::scoped_lock lock(mutex_);
    const bool uses_mpi = !nccl_ || !Nccl::can_run(call);
    const bool is_in_graph = uses_mpi && call.stream.is_capturing();
    const std::string fault = is_in_graph ? "a call that goes through MPI cannot be part of a graph"
                                          : fault_of(call, ranks_, device_);
    const Summary mine{call.count(),   call.operation, call.in.element_type().element,
                       call.reduction, call.root,      fault.empty() ? 1U : 0U};
    const std::vector<Summary> all =
        uses_mpi || options_.compare_calls ? ranks_.exchange(mine) : std::vector<Summary>();
    if (!fault.empty()) {
      throw Error(is_in_graph ? ErrorKind::capturing : ErrorKind::invalid_argument,
                  name_of(call.operation) + ": " + fault);
    }
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      if (all[rank] == mine) continue;
      throw Error(ErrorKind::invalid_argument, "rank " + to_string(ranks_.rank()) + " called " +
                                                   mine.describe() + ", but rank " +
                                                   to_string(rank) + " " + all[rank].describe());
    }
    if (call.count() == 0) return;
    if (uses_mpi) {
      run_with_mpi(ranks_, call);
    } else {
      nccl_->queue(call);
    }
  }

 private:
  std::mutex mutex_;
  Ranks ranks_;
  Device device_;
  CommunicatorOptions options_;
  std::optional<Nccl> nccl_;
};

int local_rank() {
  static const int rank = Ranks::world().on_this_machine().rank();
  return rank;
}

Communicator::Communicator(std::shared_ptr<Group> group) : group_(std::move(group)) {}

Communicator Communicator::world(const Device& device, const CommunicatorOptions& options) {
  return Communicator(std::make_shared<Group>(Ranks::world(), device, options));
}

Communicator Communicator::split(int group) const { return Communicator(group_->split(group)); }
int Communicator::rank() const { return group_->ranks().rank(); }
int Communicator::size() const { return group_->ranks().size(); }
Transport Communicator::transport() const { return group_->transport(); }

void Communicator::all_reduce(const Stream& stream, const AnyBuffer& in, const AnyBuffer& out,
                              Reduction reduction) const {
  group_->run({Operation::all_reduce, stream, in, out, reduction});
}

void Communicator::all_gather(const Stream& stream, const AnyBuffer& in,
                              const AnyBuffer& out) const {
  group_->run({Operation::all_gather, stream, in, out});
}

void Communicator::reduce_scatter(const Stream& stream, const AnyBuffer& in, const AnyBuffer& out,
                                  Reduction reduction) const {
  group_->run({Operation::reduce_scatter, stream, in, out, reduction});
}

void Communicator::broadcast(const Stream& stream, const AnyBuffer& buffer, int root) const {
  group_->run({.operation = Operation::broadcast,
               .stream = stream,
               .in = buffer,
               .out = buffer,
               .root = root});
}

}  // namespace cubist::collectives
