#include "cubist/type.hpp"

#include <array>
#include <string_view>

#include "trace/recorder.hpp"

namespace cubist {
namespace {

struct ElementFacts {
  std::string_view name;
  std::size_t bytes;
};

constexpr std::array<ElementFacts, 18> elements{{
    {"Bool", 1},
    {"I8", 1},
    {"I16", 2},
    {"I32", 4},
    {"I64", 8},
    {"U8", 1},
    {"U16", 2},
    {"U32", 4},
    {"U64", 8},
    {"Index", 8},
    {"E4M3", 1},
    {"E5M2", 1},
    {"F16", 2},
    {"BF16", 2},
    {"Tf32", 4},
    {"Flex32", 4},
    {"F32", 4},
    {"F64", 8},
}};

}  // namespace

std::size_t Type::bytes() const {
  std::size_t lane_bytes = elements.at(static_cast<std::size_t>(element)).bytes;
  if (element == Element::index)
    lane_bytes = static_cast<std::size_t>(trace::current_index_bits() / 8);
  return lane_bytes * static_cast<std::size_t>(width);
}

std::string Type::name() const {
  const std::string lane_name(elements.at(static_cast<std::size_t>(element)).name);
  return width == 1 ? lane_name : "Vec<" + lane_name + ", " + std::to_string(width) + ">";
}

}  // namespace cubist
