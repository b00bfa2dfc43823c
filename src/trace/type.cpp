#include "cubist/type.hpp"

#include "trace/recorder.hpp"

namespace cubist {

static_assert(
    [] {
      int row = 0;
      for (const detail::ElementFacts& facts : detail::elements) {
        if (static_cast<int>(facts.element) != row++) return false;
      }
      return true;
    }(),
    "the table is indexed by Element");

std::size_t Type::bytes() const {
  const int bits =
      element == Element::index ? trace::current_index_bits() : detail::facts_of(element).bits;
  return static_cast<std::size_t>((bits + 7) / 8) * static_cast<std::size_t>(width);
}

std::string Type::name() const {
  const std::string lane_name(detail::facts_of(element).name);
  return width == 1 ? lane_name : "Vec<" + lane_name + ", " + std::to_string(width) + ">";
}

}  // namespace cubist
