#include "trace/record/record.hpp"

#include <algorithm>

namespace cubist::trace {

unsigned bit_width(Element element, int index_bits) {
  return static_cast<unsigned>(element == Element::index ? index_bits
                                                         : detail::facts_of(element).bits);
}

const Operation* first_difference(const Record& earlier, const Record& later) {
  const auto same = [&](const Operation& a, const Operation& b) {
    return a.op == b.op && a.type == b.type && a.immediate == b.immediate &&
           a.relaxations == b.relaxations &&
           std::ranges::equal(earlier.operands(a), later.operands(b)) &&
           (!schema_of(a.op).has_blob || earlier.blobs[a.immediate] == later.blobs[b.immediate]);
  };
  const auto [in_earlier, in_later] =
      std::ranges::mismatch(earlier.operations, later.operations, same);
  if (in_later != later.operations.end() &&
      (in_later->where.file != nullptr || in_earlier == earlier.operations.end())) {
    return &*in_later;
  }
  return in_earlier == earlier.operations.end() ? nullptr : &*in_earlier;
}

std::string to_string(Location where) {
  if (where.file == nullptr) return "<kernel>";
  const std::string_view path = where.file;
  return std::string(path.substr(path.rfind('/') + 1)) + ":" + std::to_string(where.line);
}

}  // namespace cubist::trace
