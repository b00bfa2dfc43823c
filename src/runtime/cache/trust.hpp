#pragma once

#include <string>

namespace cubist::runtime {

/// A cache holds machine code, so whoever can change it can run code in this process.
struct Trust {
  std::string path;  ///< Without links, which another user could turn elsewhere after the check.
  /// How another user could change the file, or the journal beside it; empty if none can.
  std::string fault;
  bool exists = false;
};

/// Of an absolute path. Root and the owner of the running program are trusted as the user is.
Trust trust_in(const std::string& file);

}  // namespace cubist::runtime
