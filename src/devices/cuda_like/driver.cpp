#include "devices/cuda_like/driver.hpp"

#include <algorithm>

#include "base/shared_library.hpp"
#include "cubist/error.hpp"

namespace cubist::cuda_like {

void Driver::fail(Status status, std::string_view doing) const {
  forget_failure();
  const std::string start = std::string(dialect.backend) + " cannot " + std::string(doing) + ": ";
  if (std::ranges::count(dialect.lasting_failures, static_cast<int>(status)) != 0)
    throw Error(ErrorKind::device_lost, start + "the device is lost: " + describe(status));
  throw Error(status == Status::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::driver,
              start + describe(status));
}

int Driver::version_number() const {
  int version = 0;
  get_version(&version);  // fails only for a null pointer
  return version;
}

std::string Driver::version() const {
  return std::to_string(version_number()) + " " +
         base::SharedLibrary::file_of(init).filename().string();
}

}  // namespace cubist::cuda_like
