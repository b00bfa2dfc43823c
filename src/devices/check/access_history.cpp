#include "devices/check/access_history.hpp"

#include <algorithm>
#include <bit>

namespace cubist::check {
namespace {

bool conflict(AccessKind a, AccessKind b) {
  return (writes(a) || writes(b)) && std::min(a, b) < AccessKind::atomic_write;
}

}  // namespace

AccessHistory::AccessHistory(std::size_t bytes, ir::Space space, const Ordering& ordering)
    : space_(space), ordering_(ordering), pages_(llvm::divideCeil(bytes, page_bytes)) {}

void AccessHistory::Page::split_cells(unsigned shift) {
  for (Accesses& kind : kinds) {
    for (Stamps* stamps : {&kind.latest, &kind.farthest}) {
      if (stamps->empty()) continue;
      Stamps finer(page_bytes >> shift);
      for (std::size_t k = 0; k < finer.size(); ++k)
        finer[k] = (*stamps)[k >> (cell_shift - shift)];
      *stamps = std::move(finer);
    }
  }
  cell_shift = shift;
}

Stamp& AccessHistory::Page::at(Stamps& stamps, std::size_t cell) const {
  if (stamps.empty()) stamps.resize(page_bytes >> cell_shift);
  return stamps[cell];
}

bool AccessHistory::is_unordered(const Stamps& stamps, std::size_t cell, unsigned unit) const {
  return !stamps.empty() && !ordering_.precedes(stamps[cell], unit, space_);
}

std::optional<Access> AccessHistory::find_race(const Page& page, std::size_t cell,
                                               Access access) const {
  for (std::size_t k = 0; k < page.kinds.size(); ++k) {
    const auto kind = static_cast<AccessKind>(k);
    if (page.kinds[k].latest.empty() || !conflict(kind, access.kind)) continue;
    for (const Stamps* stamps : {&page.kinds[k].latest, &page.kinds[k].farthest}) {
      if (is_unordered(*stamps, cell, access.unit)) return Access{kind, (*stamps)[cell]};
    }
  }
  return std::nullopt;
}

void AccessHistory::remember(Page& page, std::size_t cell, Access access) const {
  auto& [latest, farthest] = page.kinds[static_cast<std::size_t>(access.kind)];
  const unsigned unit = access.unit;
  if (is_unordered(latest, cell, unit) &&
      (!is_unordered(farthest, cell, unit) ||
       ordering_.distance(latest[cell], unit) > ordering_.distance(farthest[cell], unit))) {
    page.at(farthest, cell) = latest[cell];
  }
  page.at(latest, cell) = access.stamp;
}

std::optional<Access> AccessHistory::add(std::size_t offset, std::size_t bytes, Access access) {
  const unsigned shift = std::countr_zero(offset | bytes);
  std::optional<Access> race;
  for (std::size_t at = offset; at < offset + bytes;) {
    std::unique_ptr<Page>& page = pages_[at >> page_shift];
    if (!page) page = std::make_unique<Page>();
    if (shift < page->cell_shift) page->split_cells(shift);
    const std::size_t cell = (at % page_bytes) >> page->cell_shift;
    if (!race) race = find_race(*page, cell, access);
    remember(*page, cell, access);
    at += std::size_t{1} << page->cell_shift;
  }
  return race;
}

std::optional<Stamp> AccessHistory::find_unfenced(std::size_t offset, std::size_t bytes,
                                                  unsigned unit) const {
  for (std::size_t at = offset; at < offset + bytes;) {
    const Page& page = *pages_[at >> page_shift];
    const Stamps& stores = page.kinds[static_cast<std::size_t>(AccessKind::write)].latest;
    if (!stores.empty()) {
      // A store that does not even happen before is reported as a race.
      const Stamp store = stores[(at % page_bytes) >> page.cell_shift];
      if (!ordering_.is_fenced(store, unit) && ordering_.precedes(store, unit, space_))
        return store;
    }
    at += std::size_t{1} << page.cell_shift;
  }
  return std::nullopt;
}

}  // namespace cubist::check
