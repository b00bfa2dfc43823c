#include "cubist/runtime/dimensions.hpp"

#include <algorithm>
#include <numeric>

#include "cubist/detail/recording.hpp"
#include "cubist/error.hpp"

namespace cubist {
namespace {

template <class Range>
std::string in_braces(const Range& numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return "{" + text + "}";
}

std::string no_such_axis(int axis, int rank) {
  return "there is no axis " + std::to_string(axis) + " at rank " + std::to_string(rank);
}

}  // namespace

void detail::reject_negative(std::int64_t value, const char* what, Location where) {
  reject(where, std::string(what) + " cannot be negative, but is " + std::to_string(value));
}

bool detail::require_axis(int& axis, int rank, Location where) {
  if (axis >= -rank && axis < rank) {
    if (axis < 0) axis += rank;
    return true;
  }
  reject(where, no_such_axis(axis, rank));
  return false;
}

bool detail::require_permutation(std::vector<int>& order, int rank, Location where) {
  std::vector<int> axes(static_cast<std::size_t>(rank));
  std::iota(axes.begin(), axes.end(), 0);
  const std::vector<int> given = order;
  for (int& axis : order) axis += axis < 0 ? rank : 0;
  if (std::ranges::is_permutation(order, axes)) return true;
  reject(where, "permute needs each of the axes " + in_braces(axes) + " once, but was given " +
                    in_braces(given));
  return false;
}

void Dimensions::append(std::uint64_t number) {
  if (rank_ == numbers_.size()) {
    throw Error(ErrorKind::limit_exceeded, "a tensor has at most 8 dimensions, but " + to_string() +
                                               " is followed by " + std::to_string(number));
  }
  numbers_.at(rank_++) = number;
}

std::size_t Dimensions::checked(int axis) const {
  if (axis >= -rank() && axis < rank())
    return static_cast<std::size_t>(axis < 0 ? axis + rank() : axis);
  throw Error(ErrorKind::invalid_argument, no_such_axis(axis, rank()));
}

std::uint64_t Dimensions::operator[](int axis) const { return numbers_.at(checked(axis)); }
std::uint64_t& Dimensions::operator[](int axis) { return numbers_.at(checked(axis)); }

std::string Dimensions::to_string() const { return in_braces(*this); }

}  // namespace cubist
