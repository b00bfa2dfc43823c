#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cubist::runtime {

/// Pieces of memory, listed by size so that each operation takes a few steps.
class FreeLists {
 public:
  struct Piece {
    std::size_t size = 0;  ///< It must not change while the piece is listed.
    Piece* previous = nullptr;
    Piece* next = nullptr;
  };

  void insert(Piece& piece);
  void erase(Piece& piece);
  /// One of at least this size, and at most 3% larger than the smallest such. Null if none is.
  [[nodiscard]] Piece* best_fit(std::size_t size) const;

 private:
  /// Each power of two is divided into 2^5 lists.
  static constexpr unsigned fine_bits = 5;
  static constexpr unsigned list_count = 64 << fine_bits;
  static unsigned list_of(std::size_t size);

  std::array<Piece*, list_count> heads_{};
  std::array<std::uint64_t, list_count / 64> filled_{};  ///< A bit for each list.
  std::uint64_t filled_words_ = 0;                       ///< A bit for each word of those.
};

}  // namespace cubist::runtime
