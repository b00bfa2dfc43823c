#include "devices/check/storage.hpp"

#include <algorithm>
#include <string>

#include "cubist/error.hpp"

namespace cubist::check {
namespace {

constexpr std::size_t word_bits = 64;

std::size_t words_for(std::size_t bits) { return (bits / word_bits) + 1; }

/// Calls `visit` with the index of each word that holds some of these bits, and a mask of them.
template <class Visit>
void for_each_word(std::size_t first, std::size_t count, const Visit& visit) {
  while (count > 0) {
    const std::size_t start = first % word_bits;
    const std::size_t here = std::min(count, word_bits - start);
    visit(first / word_bits, (~std::uint64_t{0} >> (word_bits - here)) << start);
    first += here;
    count -= here;
  }
}

}  // namespace

template <class T>
Storage::Zeroed<T> Storage::zeroed(std::size_t count) {
  Zeroed<T> memory(static_cast<T*>(std::calloc(std::max<std::size_t>(count, 1), sizeof(T))));
  if (memory) return memory;
  throw Error(ErrorKind::out_of_memory, "out of memory: check cannot allocate " +
                                            std::to_string(count * sizeof(T)) + " bytes");
}

Storage::Storage(std::size_t bytes)
    : size_(bytes),
      data_(zeroed<std::byte>(bytes)),
      written_(zeroed<std::uint64_t>(words_for(bytes))) {
  host = data_.get();
}

Storage::Storage(std::byte* data, std::size_t bytes) : size_(bytes), is_all_written_(true) {
  host = data;
}

bool Storage::is_written(std::size_t offset, std::size_t bytes) const {
  if (is_all_written_) return true;
  std::uint64_t missing = 0;
  for_each_word(offset, bytes,
                [&](std::size_t word, std::uint64_t mask) { missing |= mask & ~written_[word]; });
  return missing == 0;
}

void Storage::mark_written(std::size_t offset, std::size_t bytes) {
  is_all_written_ |= bytes == size_;
  if (is_all_written_) return;
  for_each_word(offset, bytes,
                [&](std::size_t word, std::uint64_t mask) { written_[word] |= mask; });
}

void Storage::copy(const Storage& source, std::size_t from, std::size_t to, std::size_t bytes) {
  std::copy_n(source.data() + from, bytes, data() + to);
  if (source.is_written(from, bytes)) return mark_written(to, bytes);
  for (std::size_t k = 0; k < bytes; ++k) {
    if (source.is_written(from + k, 1)) mark_written(to + k, 1);
  }
}

void Storage::reset() {
  std::fill_n(data_.get(), size_, std::byte{0});
  std::fill_n(written_.get(), words_for(size_), 0);
  is_all_written_ = false;
}

}  // namespace cubist::check
