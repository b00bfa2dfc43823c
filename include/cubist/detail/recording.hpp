#pragma once

// The calls through which the language's templates reach the tracer. They are all out of line, so
// that users' files compile quickly.
//
// While a kernel runs they do not throw: they may be called from a destructor. The first error is
// kept, the run is wound down, and the launch throws it.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "cubist/detail/opcodes.hpp"
#include "cubist/export.hpp"
#include "cubist/location.hpp"
#include "cubist/type.hpp"

namespace cubist::detail {

enum class Origin : std::uint8_t {
  number,    ///< A host number that takes its type from its use. Held as bool, i64, u64 or f64.
  constant,  ///< A device value made outside a kernel, such as a launch argument.
  recorded,  ///< An operation in a recording.
};

/// All that a device value holds.
struct Handle {
  std::uint64_t bits = 0;  ///< The value itself, or the recording and the operation in it.
  Element element = Element::boolean;
  std::uint8_t width = 1;
  Origin origin = Origin::constant;

  [[nodiscard]] constexpr Type type() const { return {element, width}; }
};

/// What C++ knows of a host integer beside its value, and what it says of the user's intent.
struct Spelling {
  bool is_literal = false;  ///< Known only of a 0 that meets an unsigned value.
  bool has_64_bits = false;
  bool is_long_long = false;  ///< As `1ull` is, and `size_t` is not.
};

struct Operand {
  Handle handle;
  Location where;
  bool broadcasts = true;  ///< False for a `Vec`, even of one lane.
  Spelling spelling{};
};

/// The elements that an operation, or a type chosen at launch, accepts.
enum class Family { any, number, integer, floating, bits };

constexpr bool belongs(Type type, Family family) {
  switch (family) {
    case Family::any: return true;
    case Family::number: return !type.is_bool();
    case Family::integer: return type.is_integer();
    case Family::floating: return type.is_float();
    case Family::bits: return !type.is_float();
  }
  return false;
}

/// Reports a user's error in the kernel. Outside one, throws.
CUBIST_API void reject(Location where, const std::string& message);
/// Rejects a type that is not of the family.
CUBIST_API void require(Type type, Family family, Location where);

/// A new variable of `type`, which the operand must have or be able to take.
CUBIST_API Handle make(Type type, const Operand& value);
CUBIST_API void assign(Handle& variable, const Operand& value);
/// A lane-wise operation on the operands' common type.
CUBIST_API Handle apply(Op op, std::initializer_list<Operand> operands);
CUBIST_API Handle select(const Operand& condition, const Operand& yes, const Operand& no);
/// `Op::cast` or `Op::bit_cast`.
CUBIST_API Handle convert(Op op, Type type, const Operand& value);
/// Any operation, unchecked. Host numbers among the operands become `Index`.
CUBIST_API Handle record(Op op, Type type, std::span<const Operand> operands,
                         std::uint64_t immediate, Location where);
inline Handle record(Op op, Type type, std::initializer_list<Operand> operands,
                     std::uint64_t immediate, Location where) {
  return record(op, type, std::span(operands.begin(), operands.size()), immediate, where);
}
/// Keeps text or a table with the recording, and gives the immediate that names it.
CUBIST_API std::uint64_t intern(std::string_view bytes, Location where);
/// Room for the device value that names `place`, until the recording ends; or for an object of
/// `bytes` that starts with its handle.
CUBIST_API void* reference_storage(Handle place, Location where, std::size_t bytes = 0);
/// For a device value that was not constructed where it lies, or not with the type it is used as.
CUBIST_API void reject_raw_bytes(const Handle& value, Location where);

/// `Op::shared` or `Op::local`.
CUBIST_API Handle allocate(Op op, Type element, const Operand& count);
CUBIST_API Handle constant_table(Type element, std::span<const Handle> numbers, Location where);

/// Sets the `relax` bits for later operations, and gives the earlier ones.
CUBIST_API std::uint8_t exchange_relaxations(std::uint8_t bits) noexcept;

/// A device block that is being recorded, by its depth.
using Frame = int;
inline constexpr Frame no_frame = -1;

struct BranchEntry {
  Frame frame;
  bool taken;
};
struct LoopEntry {
  Frame frame;
  int trips;  ///< How often the host runs the body this time.
  Handle counter;
};
CUBIST_API BranchEntry enter_branch(const Operand& condition);
/// With no bounds the loop is endless; otherwise they are the start, the end and the step.
CUBIST_API LoopEntry enter_loop(std::span<const Handle> bounds, Location where, int unrolling = 0);
CUBIST_API Frame enter_scope(Location where, bool is_outlined = false);
/// These bracket the right side of `&&` (`Op::and_then`) or `||` (`Op::or_else`).
CUBIST_API void enter_short_circuit(Op op, const Operand& left);
CUBIST_API Handle leave_short_circuit(const Operand& right);
/// For destructors. The next event shows whether control fell out of the block or jumped.
CUBIST_API void close(Frame frame) noexcept;
/// Ends one iteration of a loop, and gives how many are left.
CUBIST_API int end_trip(Frame frame, int trips_left);
/// Leaves a scope at its end. The results become variables of the enclosing block.
CUBIST_API void leave_scope(Frame frame, std::span<Handle* const> results = {});

}  // namespace cubist::detail
