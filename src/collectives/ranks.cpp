#include "collectives/ranks.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include "cubist/error.hpp"

namespace cubist::collectives {
namespace {

bool has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

bool is_forked() {
  static const pid_t rank = getpid();
  return getpid() != rank;
}

void start_mpi() {
  static std::once_flag once;
  std::call_once(once, [] {
    int started = 0;
    MPI_Initialized(&started);
    if (started != 0) return;
    int granted = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted), "start");
    // A rank that fails must not wait here for the others: mpirun ends them when it is gone.
    on_exit(
        [](int status, void* /*context*/) {
          if (status == 0 && !has_ended() && !is_forked()) MPI_Finalize();
        },
        nullptr);
  });
  require_mpi();
}

}  // namespace

void require_mpi() {
  if (is_forked()) {
    throw Error(ErrorKind::unavailable,
                "a child of fork() is not one of MPI's ranks: call collectives in the parent");
  }
  if (has_ended()) throw Error(ErrorKind::unavailable, "the program has already finalised MPI");
  int level = 0;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (level < MPI_THREAD_SERIALIZED && is_main == 0) {
    throw Error(ErrorKind::unavailable,
                "MPI takes calls only from the thread that started it: call collectives there, or "
                "start MPI with MPI_Init_thread and MPI_THREAD_MULTIPLE");
  }
}

void check_mpi(int status, std::string_view doing) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(ErrorKind::driver, "MPI cannot " + std::string(doing) + ": " + text.data());
}

Ranks::Ranks(MPI_Comm handle) : handle_(handle) {
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

Ranks::Ranks(Ranks&& other) noexcept
    : handle_(std::exchange(other.handle_, MPI_COMM_NULL)),
      rank_(other.rank_),
      size_(other.size_) {}

Ranks::~Ranks() {
  if (handle_ != MPI_COMM_NULL && !has_ended() && !is_forked()) MPI_Comm_free(&handle_);
}

Ranks Ranks::world() {
  start_mpi();
  MPI_Comm handle = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &handle), "join the other ranks");
  return Ranks(handle);
}

Ranks Ranks::split(int group) const {
  MPI_Comm handle = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(handle_, group, rank_, &handle), "split the ranks");
  return Ranks(handle);
}

Ranks Ranks::on_this_machine() const {
  MPI_Comm handle = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &handle),
            "find this machine's ranks");
  return Ranks(handle);
}

}  // namespace cubist::collectives
