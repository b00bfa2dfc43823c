#pragma once

/// @file
/// Collectives over NCCL or MPI, across the processes that `mpirun` starts, each with one device.
/// They are a library of their own, `cubist::collectives`, so that the rest needs no MPI.

#include <memory>

#include "cubist/export.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::collectives {

/// How the ranks' elements are combined. Integers wrap. The order in which floats are combined
/// depends on the transport, and so does whether `min` and `max` keep a NaN. `Bool` has only those
/// two.
enum class Reduction {
  sum,      ///< `ncclSum`, `MPI_SUM`.
  product,  ///< `ncclProd`, `MPI_PROD`.
  min,      ///< `ncclMin`, `MPI_MIN`.
  max       ///< `ncclMax`, `MPI_MAX`.
};

/// What carries the elements between the processes.
enum class Transport {
  automatic,  ///< `nccl` if every rank's device is `cuda`; else `mpi`.
  nccl,       ///< Between the GPUs, queued on the stream. Each rank needs a GPU of its own.
  mpi,        ///< Through the host's memory. A call has finished when it returns.
};

/// For `Communicator::world`.
struct CommunicatorOptions {
  Transport transport = Transport::automatic;  ///< NCCL or MPI.
  /// Makes the ranks compare each call before it is queued, so that a mismatch is an error on all
  /// of them instead of a hang. The host then waits until every rank has made the call. With `mpi`
  /// they always compare.
  bool compare_calls = true;
};

/// This process's rank among those on its machine, by which to choose a GPU. All processes must
/// make their first call together.
CUBIST_API int local_rank();

/// A handle to a group of processes, like `ncclComm_t` or `MPI_Comm`. All of them must make the
/// same calls in the same order, with buffers of the same type and size. MPI is started if the
/// program has not started it.
class CUBIST_API Communicator {
 public:
  /// All processes, as in `MPI_COMM_WORLD`; without `mpirun`, this one alone.
  static Communicator world(const Device& device, const CommunicatorOptions& options = {});
  /// `MPI_Comm_split`: the ranks that give the same `group`, which is at least 0, in their present
  /// order.
  [[nodiscard]] Communicator split(int group) const;

  // There is no empty state, so a move is a copy.
  Communicator(const Communicator&) = default;
  Communicator& operator=(const Communicator&) = default;
  ~Communicator() = default;

  /// This process's number, from 0 to `size() - 1`.
  [[nodiscard]] int rank() const;
  /// The number of processes in the group.
  [[nodiscard]] int size() const;
  /// The transport in use, which is never `automatic`.
  [[nodiscard]] Transport transport() const;

  /// `ncclAllReduce`: every rank's `out` becomes the reduction of all ranks' `in`. The two may be
  /// one buffer.
  void all_reduce(const Stream& stream, const AnyBuffer& in, const AnyBuffer& out,
                  Reduction reduction = Reduction::sum) const;
  /// `ncclAllGather`: part `r` of every rank's `out` becomes rank `r`'s `in`, which may be that
  /// part.
  void all_gather(const Stream& stream, const AnyBuffer& in, const AnyBuffer& out) const;
  /// `ncclReduceScatter`: rank `r`'s `out` becomes the reduction of part `r` of all ranks' `in`,
  /// and may be that part.
  void reduce_scatter(const Stream& stream, const AnyBuffer& in, const AnyBuffer& out,
                      Reduction reduction = Reduction::sum) const;
  /// `ncclBroadcast`: every rank's `buffer` becomes that of `root`.
  void broadcast(const Stream& stream, const AnyBuffer& buffer, int root) const;

 private:
  class Group;
  explicit Communicator(std::shared_ptr<Group> group);

  std::shared_ptr<Group> group_;
};

}  // namespace cubist::collectives
