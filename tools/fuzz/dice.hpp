#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

#include <cubist/cubist.hpp>

namespace cubist::fuzz {

/// How much of the language the generator draws on. A seed that once found a bug must go on giving
/// the same kernel, so a new kind of choice goes into a new edition.
enum class Edition : std::uint8_t {
  first = 1,
  second,
  third,
  fourth,
  fifth,
  sixth,
  latest = sixth
};

/// Random choices, which are the same with every standard library.
class Dice {
 public:
  Dice(std::uint64_t seed, Edition edition) : engine_(seed), edition_(edition) {}

  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  std::uint64_t between(std::uint64_t low, std::uint64_t high) {
    return low + below(high - low + 1);
  }
  bool percent(unsigned chance) { return below(100) < chance; }
  [[nodiscard]] bool has(Edition edition) const { return edition_ >= edition; }
  /// Earlier editions draw nothing, and get false.
  bool percent_since(Edition edition, unsigned chance) { return has(edition) && percent(chance); }

  template <class Range>
  auto pick(const Range& choices) {
    return std::data(choices)[below(std::size(choices))];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

  /// The bits of a number that has `width` of them: often small, often at an edge of its type.
  std::uint64_t number(Element element, unsigned width);

 private:
  std::mt19937_64 engine_;
  Edition edition_;
};

inline std::uint64_t all_ones(unsigned width) { return ~std::uint64_t{0} >> (64 - width); }

}  // namespace cubist::fuzz
