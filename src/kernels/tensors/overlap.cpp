// Two elements meet if their offsets are equal, which is a bounded linear Diophantine equation.
// It is searched from the longest stride down, and for the usual layouts the first step ends it.

#include "kernels/tensors/overlap.hpp"

#include <numeric>
#include <span>

namespace cubist::kernels {
namespace {

/// `stride` times any number from 0 to `most`.
struct Term {
  std::int64_t stride;
  std::int64_t most;
};

/// Whether terms in the order of falling strides can add up to `sum`.
// NOLINTNEXTLINE(misc-no-recursion): once for each axis
bool reaches(std::span<const Term> terms, std::int64_t sum) {
  if (terms.empty()) return sum == 0;
  const auto [stride, most] = terms.front();
  std::int64_t rest = 0;
  std::int64_t divisor = stride;
  for (const Term& term : terms.subspan(1)) {
    rest += term.stride * term.most;
    divisor = std::gcd(divisor, term.stride);
  }
  if (sum < 0 || sum % divisor != 0) return false;
  for (std::int64_t k = std::min(sum / stride, most); k >= 0 && sum - (k * stride) <= rest; --k) {
    if (reaches(terms.subspan(1), sum - (k * stride))) return true;
  }
  return false;
}

/// Longest stride first.
void add_term(std::vector<Term>& terms, Term term) {
  if (term.stride == 0 || term.most == 0) return;
  const auto place = std::ranges::lower_bound(terms, term.stride, std::greater(), &Term::stride);
  if (place != terms.end() && place->stride == term.stride) {
    place->most += term.most;
  } else {
    terms.insert(place, term);
  }
}

Term term_of(const AnyTensor& tensor, int axis) {
  return {static_cast<std::int64_t>(tensor.strides()[axis]),
          static_cast<std::int64_t>(tensor.shape()[axis] - 1)};
}

/// Whether each stride steps past all that the shorter ones span.
bool axes_nest(const AnyTensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const Term own = term_of(tensor, axis);
    std::int64_t inside = 0;
    for (int other = 0; other < tensor.rank(); ++other) {
      const Term term = term_of(tensor, other);
      if (other != axis && term.stride <= own.stride) inside += term.stride * term.most;
    }
    if (own.most > 0 && own.stride <= inside) return false;
  }
  return true;
}

/// The bytes of `a` before `b` starts, for buffers that overlap. Their offsets would not tell, as
/// they may be two adoptions of the same memory.
std::int64_t bytes_before(const AnyBuffer& a, const AnyBuffer& b) {
  const AnyBuffer bytes = a.reinterpreted({Element::u8});
  std::size_t clear = 0;
  for (std::size_t step = std::bit_floor(bytes.size()); step > 0; step /= 2) {
    if (clear + step < bytes.size() && !bytes.subbuffer(0, clear + step).overlaps(b)) clear += step;
  }
  return static_cast<std::int64_t>(clear);
}

}  // namespace

bool overlaps_itself(const AnyTensor& tensor) {
  if (tensor.size() == 0 || axes_nest(tensor)) return false;
  if (tensor.size() > tensor.buffer().size()) return true;
  // The two positions first differ along `axis`, forwards, and then in either direction.
  std::vector<Term> later;
  std::int64_t middle = 0;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    const auto [stride, most] = term_of(tensor, axis);
    if (most == 0) continue;
    std::vector<Term> terms = later;
    add_term(terms, {stride, most - 1});
    if (reaches(terms, middle - stride)) return true;
    add_term(later, {stride, 2 * most});
    middle += stride * most;
  }
  return false;
}

bool share_memory(const AnyTensor& a, const AnyTensor& b) {
  if (!a.buffer().overlaps(b.buffer())) return false;
  // A byte's distance from the start of `a`, plus that from the end of `b`.
  std::vector<Term> terms;
  for (const AnyTensor* tensor : {&a, &b}) {
    const auto bytes = static_cast<std::int64_t>(tensor->element_type().bytes());
    add_term(terms, {1, bytes - 1});
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      const auto [stride, most] = term_of(*tensor, axis);
      if (most > 0) add_term(terms, {stride * bytes, most});
    }
  }
  return reaches(terms, bytes_before(a.buffer(), b.buffer()) -
                            bytes_before(b.buffer(), a.buffer()) +
                            static_cast<std::int64_t>(b.buffer().size_bytes()) - 1);
}

}  // namespace cubist::kernels
