#pragma once

/// @file
/// Atomics and fences, with the memory orders of C++.

#include <atomic>
#include <cstdint>

#include "cubist/lang/scalar.hpp"

namespace cubist {

/// The units among which an atomic or a fence orders memory.
enum class Scope {
  cube,   ///< `cuda::thread_scope_block`.
  device  ///< `cuda::thread_scope_device`.
};

namespace detail {

/// The immediate of `Op::atomic`, `Op::compare_exchange` and `Op::fence`.
struct AtomicMode {
  Combine combine;
  std::uint8_t order;  ///< A `std::memory_order`.
  Scope scope;

  [[nodiscard]] constexpr std::uint64_t pack() const {
    return static_cast<unsigned>(combine) | (unsigned{order} << 8U) |
           (static_cast<unsigned>(scope) << 16U);
  }
  static constexpr AtomicMode unpack(std::uint64_t bits) {
    return {static_cast<Combine>(bits & 0xFFU), static_cast<std::uint8_t>(bits >> 8U),
            static_cast<Scope>(bits >> 16U)};
  }
};

constexpr std::uint64_t atomic_mode(Combine combine, std::memory_order order, Scope scope) {
  return AtomicMode{combine, static_cast<std::uint8_t>(order), scope}.pack();
}

/// Gives the earlier value of the place.
CUBIST_API Handle update_atomic(Handle place, const Operand& value, AtomicMode mode);

}  // namespace detail

/// An element of a `Slice<Atomic<T>>`, like `cuda::atomic_ref`, for integers and floats of 16, 32
/// and 64 bits, and for vectors of them, whose lanes are each updated atomically. Such a slice
/// binds an ordinary buffer, or comes from `shared<Atomic<T>>(n)`.
///
/// Operations are relaxed and at device scope unless told otherwise. Each update gives the earlier
/// value; out of range it does nothing and gives 0. Elements of 64 bits need
/// `Support::wide_atomics`, and other orders `Support::ordered_atomics`.
template <class T>
class Atomic {
  static_assert(detail::InFamily<T, detail::Family::number>,
                "an Atomic holds a device number, as in Atomic<U32>");
  using Combine = detail::Combine;

 public:
  Atomic(const Atomic&) = default;
  Atomic& operator=(const Atomic&) = delete;  // use store(other.load())
  ~Atomic() = default;

  /// Reads the element. Unlike a plain read, it does not race with other units' atomics.
  [[nodiscard]] T load(std::memory_order order = std::memory_order_relaxed,
                       Scope scope = Scope::device, Location where = Location::current()) const {
    return update(Combine::load, {0, where}, order, scope);
  }

  /// Writes the element.
  void store(detail::In<T> value, std::memory_order order = std::memory_order_relaxed,
             Scope scope = Scope::device) const {
    update(Combine::store, value, order, scope);
  }

#define CUBIST_ATOMIC_UPDATE(name, combine, family)                                \
  T name(detail::In<T> value, std::memory_order order = std::memory_order_relaxed, \
         Scope scope = Scope::device) const                                        \
    requires detail::InFamily<T, detail::Family::family>                           \
  {                                                                                \
    detail::require(handle_.type(), detail::Family::family, value.where);          \
    return update(Combine::combine, value, order, scope);                          \
  }
  /// `atomicExch`.
  CUBIST_ATOMIC_UPDATE(exchange, exchange, number)
  /// @{
  /// `atomicAdd` and `atomicSub`. Units arrive in any order, so a float sum varies from run to run.
  CUBIST_ATOMIC_UPDATE(fetch_add, add, number)
  CUBIST_ATOMIC_UPDATE(fetch_sub, sub, number)
  /// @}
  /// @{
  /// `atomicMin` and `atomicMax`. They take floats too, and propagate NaN as `min` and `max` do.
  CUBIST_ATOMIC_UPDATE(fetch_min, min, number)
  CUBIST_ATOMIC_UPDATE(fetch_max, max, number)
  /// @}
  /// @{
  /// `atomicAnd`, `atomicOr` and `atomicXor`, for integers.
  CUBIST_ATOMIC_UPDATE(fetch_and, bit_and, integer)
  CUBIST_ATOMIC_UPDATE(fetch_or, bit_or, integer)
  CUBIST_ATOMIC_UPDATE(fetch_xor, bit_xor, integer)
  /// @}
#undef CUBIST_ATOMIC_UPDATE

  /// `atomicCAS`, in the form of `compare_exchange_strong`: stores `desired` if the element has the
  /// bits of `expected`, and gives whether it did. It never fails spuriously. `expected` receives
  /// the earlier value.
  ///
  ///     U32 seen = a[i].load();
  ///     while_ (!a[i].compare_exchange(seen, seen * 3)) {}
  Bool compare_exchange(T& expected, detail::In<T> desired,
                        std::memory_order order = std::memory_order_relaxed,
                        Scope scope = Scope::device) const
    requires DeviceScalar<T>
  {
    const Location where = desired.where;
    const Type type = handle_.type();
    const detail::Operand wanted{detail::make(type, detail::operand(expected, where)), where};
    const detail::Operand found{
        detail::record(detail::Op::compare_exchange, type,
                       {{handle_, where}, wanted, {detail::make(type, desired), where}},
                       detail::atomic_mode(Combine::exchange, order, scope), where),
        where};
    detail::assign(detail::Access::handle(expected), found);
    const Type bits{detail::unsigned_element(type.bytes())};
    return detail::Access::wrap<Bool>(detail::apply(
        detail::Op::eq, {{detail::convert(detail::Op::bit_cast, bits, found), where},
                         {detail::convert(detail::Op::bit_cast, bits, wanted), where}}));
  }

 private:
  friend detail::Access;
  Atomic(detail::Access /*key*/, detail::Handle place) : handle_(place) {}

  // NOLINTNEXTLINE(modernize-use-nodiscard): a store has no use for the earlier value
  T update(Combine combine, const detail::In<T>& value, std::memory_order order,
           Scope scope) const {
    return detail::Access::wrap<T>(
        detail::update_atomic(handle_, value, {combine, static_cast<std::uint8_t>(order), scope}));
  }

  detail::Handle handle_;
};

/// As `std::atomic_thread_fence`, among the units of `scope`. With `std::memory_order_seq_cst` it
/// is `__threadfence`, or `__threadfence_block`.
inline void atomic_fence(std::memory_order order, Scope scope = Scope::device,
                         Location where = Location::current()) {
  detail::record(detail::Op::fence, {}, {}, detail::atomic_mode({}, order, scope), where);
}

}  // namespace cubist
