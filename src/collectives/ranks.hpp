#pragma once

#include <mpi.h>

#include <cstddef>
#include <string_view>
#include <vector>

namespace cubist::collectives {

/// Throws unless the call succeeded. `doing` completes "MPI cannot ...".
void check_mpi(int status, std::string_view doing);

/// Throws where a call would abort or hang: once MPI has been finalised, and in a child of `fork`.
void require_mpi();

/// An MPI communicator of our own, so that our messages never meet the program's.
class Ranks {
 public:
  static Ranks world();
  [[nodiscard]] Ranks split(int group) const;
  [[nodiscard]] Ranks on_this_machine() const;

  Ranks(Ranks&& other) noexcept;
  Ranks& operator=(Ranks&&) = delete;
  ~Ranks();

  [[nodiscard]] MPI_Comm handle() const { return handle_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// Every rank's value, in their order.
  template <class T>
  [[nodiscard]] std::vector<T> exchange(const T& value) const {
    require_mpi();
    std::vector<T> all(size_);
    check_mpi(
        MPI_Allgather(&value, sizeof value, MPI_BYTE, all.data(), sizeof value, MPI_BYTE, handle_),
        "reach the other ranks");
    return all;
  }

 private:
  explicit Ranks(MPI_Comm handle);

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace cubist::collectives
