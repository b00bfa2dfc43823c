#include "collectives/mpi.hpp"

#include <algorithm>
#include <span>
#include <type_traits>

namespace cubist::collectives {
namespace {

/// Pieces stay in the processor's cache, and their counts fit an `int`.
constexpr std::size_t piece_bytes = std::size_t{1} << 20U;

/// Small floats travel as `float`, so that a sum is rounded only once.
template <class T>
using Wire = std::conditional_t<detail::is_small_float<T>, float, T>;

// MPI's own operations lose NaN, and Open MPI's saturate narrow integers.
template <class T, Reduction How>
T combine(T a, T b) {
  if constexpr (How == Reduction::min) {
    return a < b || a != a ? a : b;
  } else if constexpr (How == Reduction::max) {
    return a > b || a != a ? a : b;
  } else {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    const auto x = static_cast<Wrapping>(a);
    const auto y = static_cast<Wrapping>(b);
    return static_cast<T>(How == Reduction::sum ? x + y : x * y);
  }
}

template <class T, Reduction How>
MPI_Op make_operation() {
  MPI_Op operation = MPI_OP_NULL;
  const auto apply = [](void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
    const std::span others(static_cast<const T*>(in), *count);
    auto* mine = static_cast<T*>(in_out);
    std::transform(others.begin(), others.end(), mine, mine, combine<T, How>);
  };
  check_mpi(MPI_Op_create(apply, 1, &operation), "make a reduction");
  return operation;
}

template <class T>
MPI_Op operation_for(Reduction reduction) {
  using enum Reduction;
  static const std::array operations{make_operation<T, sum>(), make_operation<T, product>(),
                                     make_operation<T, min>(), make_operation<T, max>()};
  return operations.at(static_cast<std::size_t>(reduction));
}

/// With operations of our own, only an element's size matters.
template <class T>
MPI_Datatype datatype_of() {
  return sizeof(T) == 1   ? MPI_UINT8_T
         : sizeof(T) == 2 ? MPI_UINT16_T
         : sizeof(T) == 4 ? MPI_UINT32_T
                          : MPI_UINT64_T;
}

/// Runs a call on buffers whose elements are taken as `T`, a piece of each rank's part at a time.
template <class T>
class Relay {
 public:
  Relay(const Ranks& ranks, const Call& call)
      : ranks_(ranks),
        call_(call),
        in_(call.in.reinterpreted(type_of<T>)),
        out_(call.out.reinterpreted(type_of<T>)),
        part_(call.count() * call.in.element_type().bytes() / sizeof(T)) {}

  void run() {
    const std::size_t parts = std::max(in_.size(), out_.size()) / part_;
    const std::size_t most = std::min(part_, std::max(piece_bytes / parts / sizeof(T), 4096UL));
    staged_.resize(most * parts);
    for (first_ = 0; first_ < part_; first_ += count_) {
      count_ = static_cast<int>(std::min(most, part_ - first_));
      check_mpi(relay_piece(), "exchange the buffers");
    }
  }

 private:
  int relay_piece() {
    MPI_Comm group = ranks_.handle();
    MPI_Datatype type = datatype_of<Wire<T>>();
    Wire<T>* data = staged_.data();
    int status = MPI_SUCCESS;
    int parts_out = 1;
    switch (call_.operation) {
      case Operation::all_reduce:
        fetch(0, 0);
        status = MPI_Allreduce(MPI_IN_PLACE, data, count_, type, reduction(), group);
        break;
      case Operation::all_gather:
        fetch(0, ranks_.rank());
        status = MPI_Allgather(MPI_IN_PLACE, 0, type, data, count_, type, group);
        parts_out = ranks_.size();
        break;
      case Operation::reduce_scatter:
        for (int part = 0; part < ranks_.size(); ++part) fetch(part, part);
        status = MPI_Reduce_scatter_block(MPI_IN_PLACE, data, count_, type, reduction(), group);
        break;
      case Operation::broadcast:
        if (ranks_.rank() == call_.root) fetch(0, 0);
        status = MPI_Bcast(data, count_, type, call_.root, group);
        parts_out = ranks_.rank() == call_.root ? 0 : 1;
        break;
    }
    for (int part = 0; part < parts_out && status == MPI_SUCCESS; ++part) deliver(part);
    return status;
  }

  [[nodiscard]] MPI_Op reduction() const { return operation_for<Wire<T>>(call_.reduction); }
  std::span<Wire<T>> slot(std::size_t k) { return std::span(staged_).subspan(k * count_, count_); }
  [[nodiscard]] AnyBuffer piece(const AnyBuffer& buffer, std::size_t part) const {
    return buffer.subbuffer((part * part_) + first_, count_);
  }

  void fetch(int part, int into) {
    if constexpr (std::is_same_v<T, Wire<T>>) {
      call_.stream.read_bytes(piece(in_, part), std::as_writable_bytes(slot(into)));
    } else {
      std::ranges::transform(call_.stream.read(piece(in_, part).template as<T>()),
                             slot(into).begin(), [](T x) { return static_cast<float>(x); });
    }
  }

  void deliver(int part) {
    if constexpr (std::is_same_v<T, Wire<T>>) {
      call_.stream.write_bytes(piece(out_, part), std::as_bytes(slot(part)));
    } else {
      const std::vector<T> rounded(slot(part).begin(), slot(part).end());
      call_.stream.write_bytes(piece(out_, part), std::as_bytes(std::span(rounded)));
    }
  }

  const Ranks& ranks_;
  const Call& call_;
  AnyBuffer in_;
  AnyBuffer out_;
  std::size_t part_;
  std::vector<Wire<T>> staged_;
  std::size_t first_ = 0;
  int count_ = 0;
};

template <class... T>
void relay_as_one_of(const Ranks& ranks, const Call& call, Type type) {
  ((type == type_of<T> ? Relay<T>(ranks, call).run() : void()), ...);
}

}  // namespace

void run_with_mpi(const Ranks& ranks, const Call& call) {
  const Type type = call.in.element_type();
  relay_as_one_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                  std::uint16_t, std::uint32_t, std::uint64_t, float8_e4m3, float8_e5m2, half,
                  bfloat16, float, double>(
      ranks, call, call.reduces() && !type.is_bool() ? type : type_of<std::uint8_t>);
}

}  // namespace cubist::collectives
