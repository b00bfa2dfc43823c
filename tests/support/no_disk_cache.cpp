// Part of every test program: tests count compilations, and must not fill the user's cache.
// CUBIST_TEST_CACHE names a folder, to run them all through a cache.

#include <cstdlib>

namespace {

[[gnu::constructor(101)]] void leave_the_users_cache_alone() {
  const char* folder = std::getenv("CUBIST_TEST_CACHE");
  setenv("CUBIST_CACHE", folder != nullptr ? folder : "off", 1);
}

}  // namespace
