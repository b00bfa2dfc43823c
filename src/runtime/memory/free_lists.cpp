#include "runtime/memory/free_lists.hpp"

#include <bit>

namespace cubist::runtime {
namespace {

constexpr std::uint64_t bit(unsigned number) { return std::uint64_t{1} << number; }
constexpr std::uint64_t bits_above(unsigned number) { return ~std::uint64_t{1} << number; }

}  // namespace

unsigned FreeLists::list_of(std::size_t size) {
  const auto shift = static_cast<unsigned>(std::bit_width(size >> (fine_bits + 1)));
  return (shift << fine_bits) + static_cast<unsigned>(size >> shift);
}

void FreeLists::insert(Piece& piece) {
  const unsigned list = list_of(piece.size);
  piece.previous = nullptr;
  piece.next = heads_[list];
  if (piece.next != nullptr) piece.next->previous = &piece;
  heads_[list] = &piece;
  filled_[list / 64] |= bit(list % 64);
  filled_words_ |= bit(list / 64);
}

void FreeLists::erase(Piece& piece) {
  const unsigned list = list_of(piece.size);
  if (piece.next != nullptr) piece.next->previous = piece.previous;
  (piece.previous != nullptr ? piece.previous->next : heads_[list]) = piece.next;
  if (heads_[list] != nullptr) return;
  filled_[list / 64] &= ~bit(list % 64);
  if (filled_[list / 64] == 0) filled_words_ &= ~bit(list / 64);
}

FreeLists::Piece* FreeLists::best_fit(std::size_t size) const {
  const unsigned list = list_of(size);
  for (Piece* piece = heads_[list]; piece != nullptr; piece = piece->next) {
    if (piece->size >= size) return piece;
  }
  unsigned word = list / 64;
  std::uint64_t larger = filled_[word] & bits_above(list % 64);
  if (larger == 0) {
    const std::uint64_t words = filled_words_ & bits_above(word);
    if (words == 0) return nullptr;
    word = std::countr_zero(words);
    larger = filled_[word];
  }
  return heads_[(word * 64) + std::countr_zero(larger)];
}

}  // namespace cubist::runtime
