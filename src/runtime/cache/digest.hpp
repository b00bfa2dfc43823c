#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "cubist/detail/aggregate.hpp"
#include "cubist/location.hpp"

namespace cubist::runtime {

using Digest = std::array<std::uint8_t, 32>;

/// BLAKE3.
Digest digest_of(std::string_view bytes);

/// Turns values into bytes that are the same in every process, and differ if the values do. It
/// finds a struct's members by itself, so that a new one cannot be left out of a key.
class KeyWriter {
 public:
  template <class... T>
  explicit KeyWriter(const T&... values) {
    (add(values), ...);
  }

  template <class T>
  void add(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      add(std::string_view(value).size());
      bytes_ += value;
    } else if constexpr (std::is_same_v<T, Location>) {
      add(value.line);
      add(value.file == last_file_);
      if (value.file != last_file_) add(value.file != nullptr ? value.file : "");
      last_file_ = value.file;
    } else if constexpr (detail::Composite<T>) {
      const auto each = [this](const auto& member) -> void { this->add(member); };
      detail::visit_composite(value, each, each);
    } else {
      static_assert(std::has_unique_object_representations_v<T> && !std::is_pointer_v<T>);
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }

  [[nodiscard]] Digest digest() const { return digest_of(bytes_); }

 private:
  std::string bytes_;
  const char* last_file_ = nullptr;
};

/// Tells the build of the program or shared library that holds some code from any other build.
std::string build_holding(const void* code);
/// That of Cubist itself.
const std::string& this_build();

}  // namespace cubist::runtime
