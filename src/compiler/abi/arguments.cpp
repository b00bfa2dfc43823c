#include "compiler/abi/arguments.hpp"

#include <algorithm>
#include <utility>

#include <llvm/Support/MathExtras.h>

namespace cubist::abi {

void Arguments::add(Field::Kind kind, unsigned number, std::size_t size, std::size_t alignment) {
  fields.push_back({kind, number, llvm::alignTo(bytes, alignment != 0 ? alignment : size), size});
  bytes = fields.back().offset + size;
}

void sort_fields(std::span<Field> fields, std::initializer_list<Field::Kind> order) {
  std::ranges::sort(fields, {}, [&](const Field& field) {
    return std::pair(std::ranges::find(order, field.kind), field.number);
  });
}

Arguments Words::describe(unsigned buffers, unsigned scalars) {
  using Kind = Field::Kind;
  Arguments words;
  const auto add = [&](std::initializer_list<Kind> kinds, unsigned count) {
    for (unsigned number = 0; number < count; ++number) {
      for (const Kind kind : kinds) words.add(kind, number, sizeof(std::uint64_t));
    }
  };
  add({Kind::cube_count}, first_cube - cube_count);
  add({Kind::first_cube}, first_argument - first_cube);
  add({Kind::address, Kind::length}, buffers);
  add({Kind::scalar}, scalars);
  return words;
}

}  // namespace cubist::abi
