#pragma once

/// @file
/// Arrays that a kernel declares. Their lengths are comptime: host numbers.

#include <initializer_list>
#include <type_traits>
#include <vector>

#include "cubist/lang/struct_slice.hpp"
#include "cubist/lang/sync.hpp"

namespace cubist {
namespace detail {

struct ArrayLength : Operand {
  template <IntegerOperand T>
  ArrayLength(const T& count, Location location = Location::current())
      : Operand(operand(count, location)) {
    static_assert(!DeviceValue<T>,
                  "the length of an array must be known while recording: pass a host number or a "
                  "Comptime parameter");
  }
};

template <class T>
Slice<T> declare(Op op, Type type, const ArrayLength& count) {
  return Access::wrap<Slice<T>>(allocate(op, complete<StoredValue<T>>(type, count.where), count));
}

}  // namespace detail

/// `__shared__ T array[count]`: an array that the units of a cube share. It starts uninitialised.
/// Past `Target::max_shared_bytes` in all, the launch throws `ErrorKind::limit_exceeded`.
template <class T>
  requires FixedType<detail::StoredValue<T>>
Slice<T> shared(detail::ArrayLength count) {
  return detail::declare<T>(detail::Op::shared, {}, count);
}
/// The same, for a type chosen at launch.
template <class T>
  requires(!FixedType<detail::StoredValue<T>>)
Slice<T> shared(Type type, detail::ArrayLength count) {
  return detail::declare<T>(detail::Op::shared, type, count);
}

/// An array of structs. Each member has an array of its own, which avoids bank conflicts.
template <DeviceStruct T>
Slice<T> shared(detail::ArrayLength count) {
  return detail::Access::declare<Slice<T>>(detail::Op::shared, count);
}

/// Calls `sync_cube`, then ends the array's life so that later ones can take its space. Using it
/// afterwards is an error.
template <class T>
void free_shared(const Slice<T>& array, Location where = Location::current()) {
  sync_cube(where);
  const auto free = [&](detail::Handle memory) {
    detail::record(detail::Op::free_shared, {}, {{memory, where}}, 0, where);
  };
  if constexpr (DeviceStruct<T>) {
    for (const detail::Handle memory : detail::Access::range(array).arrays) free(memory);
  } else {
    free(detail::Access::handle(array));
  }
}

/// A thread-local array, like `float a[8]` in CUDA, zeroed each time the declaration is reached.
/// The limit is `Target::max_local_bytes`.
template <FixedType T>
Slice<T> local(detail::ArrayLength count) {
  return detail::declare<T>(detail::Op::local, {}, count);
}
/// The same, for a type chosen at launch.
template <DeviceValue T>
  requires(!FixedType<T>)
Slice<T> local(Type type, detail::ArrayLength count) {
  return detail::declare<T>(detail::Op::local, type, count);
}

/// An array of structs.
template <DeviceStruct T>
Slice<T> local(detail::ArrayLength count) {
  return detail::Access::declare<Slice<T>>(detail::Op::local, count);
}

/// A table of host numbers, compiled into the kernel: what `__constant__` is used for. Vectors take
/// their lanes in order.
template <FixedType T, class Range>
Slice<const T> constants(const Range& numbers, Location where = Location::current()) {
  std::vector<detail::Handle> table;
  for (const auto& number : numbers) table.push_back(detail::In<T>(number, where).handle);
  return detail::Access::wrap<Slice<const T>>(
      detail::constant_table(type_of<T>, {table.data(), table.size()}, where));
}
template <FixedType T, detail::HostNumber Host>
Slice<const T> constants(std::initializer_list<Host> numbers,
                         Location where = Location::current()) {
  return constants<T, std::initializer_list<Host>>(numbers, where);
}

}  // namespace cubist
