#include "cubist/lang/copy_async.hpp"

#include <string>

namespace cubist::detail {

void copy_async(const Operand& to, const Operand& from) {
  if (to.handle.type() != from.handle.type()) {
    reject(to.where, "copy_async cannot copy " + from.handle.type().name() + " to " +
                         to.handle.type().name());
  }
  record(Op::copy_async, {}, {to, from}, 0, to.where);
}

void commit(Pending kind, Location where) {
  record(Op::async_commit, {}, {}, static_cast<std::uint64_t>(kind), where);
}

void wait(Pending kind, int pending, Location where) {
  const int most = kind == Pending::products ? 7 : 63;
  if (pending < 0 || pending > most) {
    reject(where, "a wait leaves 0 to " + std::to_string(most) + " groups pending, not " +
                      std::to_string(pending));
  }
  record(Op::async_wait, {}, {},
         static_cast<std::uint64_t>(kind) + (4 * static_cast<std::uint64_t>(pending)), where);
}

}  // namespace cubist::detail
