#pragma once

/// @file
/// Inline assembly for NVIDIA's GPUs.

#include <initializer_list>
#include <type_traits>

#include "cubist/lang/print.hpp"
#include "cubist/lang/slice.hpp"

namespace cubist {
namespace detail {

template <class T>
Operand ptx_operand(const T& value, Location where) {
  if constexpr (is_a<T, Slice>) {
    return {Access::handle(value), where};
  } else {
    return typed_operand(value, where);
  }
}

/// A result of width 0 is none.
CUBIST_API Handle record_ptx(const Format& text, Type result,
                             std::initializer_list<Operand> operands);

}  // namespace detail

/// `asm volatile` with a memory clobber: `inline_ptx<U32>("prmt.b32 %0, %1, %2, 0x5410;", a, b)`.
/// It is neither moved nor dropped. Needs `Support::inline_ptx`.
///
/// `%0`, `%1` and so on are the lanes of the result, then the operands; `%%` is `%`. An operand is
/// a `Bool`, a scalar of 16, 32 or 64 bits, or a slice, which stands for the address of its start
/// in global or shared memory.
template <class Result = void, class... Operands>
  requires(std::is_void_v<Result> || FixedType<Result>)
Result inline_ptx(detail::Format text, const Operands&... operands) {
  if constexpr (std::is_void_v<Result>) {
    detail::record_ptx(text, {.width = 0}, {detail::ptx_operand(operands, text.where)...});
  } else {
    return detail::Access::wrap<Result>(
        detail::record_ptx(text, type_of<Result>, {detail::ptx_operand(operands, text.where)...}));
  }
}

}  // namespace cubist
