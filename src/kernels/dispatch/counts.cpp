#include "kernels/dispatch/counts.hpp"

#include "cubist/kernels/map.hpp"
#include "kernels/numerics/limits.hpp"

namespace cubist::kernels {
namespace {

struct Fitting {
  Comptime<std::string> function;
  Comptime<Type> type;

  Number operator()(const Number& count) const {
    // A float holds some larger counts too.
    device_assert(type->is_float() ? cast(count.type(), cast(*type, count)) == count
                                   : count <= largest_count(type),
                  "{}: a count is {}, but the output holds {}: give it a wider type", *function,
                  count, type->name());
    return count;
  }
};

}  // namespace

bool counts_may_overflow(const AnyTensor& input, const AnyTensor& output, std::uint64_t length) {
  const Type type = output.element_type();
  // In the types in which floats are added, this is a sum like any other, and may round.
  if (type.element == Element::f32 || type.element == Element::f64) return false;
  return input.element_type().is_bool() && length > largest_count(type);
}

void store_counts(const Checker& check, const Stream& stream, const AnyTensor& counts,
                  const AnyTensor& output, std::uint64_t most) {
  if (most <= largest_count(output.element_type())) return copy(stream, counts, output);
  map(stream, {counts}, output, Fitting{std::string(check.function), output.element_type()});
}

}  // namespace cubist::kernels
