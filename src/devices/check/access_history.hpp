#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "devices/check/ordering.hpp"

namespace cubist::check {

enum class AccessKind : std::uint8_t { write, read, atomic_write, atomic_read };

inline bool writes(AccessKind kind) {
  return kind == AccessKind::write || kind == AccessKind::atomic_write;
}

struct Access {
  AccessKind kind;
  Stamp stamp;
  unsigned unit = stamp.unit;  ///< That makes it, or issues the asynchronous operation that does.
};

/// The accesses to each byte of one allocation or shared array that a later one may race with.
///
/// Of each kind it keeps the latest, and the farthest from it that is not ordered before it.
/// Whatever barriers order after those two, they order after all. A page holds only the kinds that
/// it has seen, at the size of its smallest access.
class AccessHistory {
 public:
  AccessHistory(std::size_t bytes, ir::Space space, const Ordering& ordering);

  /// Notes an access, and gives an earlier one that it races with.
  std::optional<Access> add(std::size_t offset, std::size_t bytes, Access access);
  /// A store to these bytes, if there is one, that the asynchronous operations which `unit` issues
  /// may not see.
  [[nodiscard]] std::optional<Stamp> find_unfenced(std::size_t offset, std::size_t bytes,
                                                   unsigned unit) const;

 private:
  static constexpr unsigned page_shift = 12;
  static constexpr std::size_t page_bytes = std::size_t{1} << page_shift;

  /// A stamp for each cell of a page; empty until one is needed.
  using Stamps = std::vector<Stamp>;
  struct Accesses {
    Stamps latest;
    Stamps farthest;
  };
  struct Page {
    unsigned cell_shift = page_shift;
    std::array<Accesses, 4> kinds;

    void split_cells(unsigned shift);
    Stamp& at(Stamps& stamps, std::size_t cell) const;
  };

  [[nodiscard]] bool is_unordered(const Stamps& stamps, std::size_t cell, unsigned unit) const;
  [[nodiscard]] std::optional<Access> find_race(const Page& page, std::size_t cell,
                                                Access access) const;
  void remember(Page& page, std::size_t cell, Access access) const;

  ir::Space space_;
  const Ordering& ordering_;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace cubist::check
