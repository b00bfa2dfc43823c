#pragma once

// Plain values, strings and vectors of them as bytes, for the same build of Cubist to read back.

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "cubist/error.hpp"

namespace cubist::base {

// One function lists the members for both directions. A struct that is not plain has its own:
//
//   void transfer(auto& bytes, Code& code) { bytes(code.text, code.fields); }

class ByteWriter {
 public:
  template <class... Values>
  void operator()(Values&... values) {
    (put(values), ...);
  }
  [[nodiscard]] std::string take() && { return std::move(bytes_); }

 private:
  template <class T>
  void put(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.size(); }) {
      std::size_t size = value.size();
      put(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        bytes_.append(reinterpret_cast<const char*>(value.data()), size * sizeof value[0]);
      } else {
        for (auto& element : value) put(element);
      }
    } else {
      transfer(*this, value);
    }
  }

  std::string bytes_;
};

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      take(&value, sizeof value);
    } else if constexpr (requires { value.size(); }) {
      std::size_t size = 0;
      get(size);
      require(size);
      value.resize(size);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        if (size != 0) take(value.data(), size * sizeof value[0]);
      } else {
        for (auto& element : value) get(element);
      }
    } else {
      transfer(*this, value);
    }
  }

  void require(std::size_t count) const {
    if (count > rest_.size()) throw Error(ErrorKind::driver, "a stored kernel is cut short");
  }
  void take(void* to, std::size_t count) {
    require(count);
    std::memcpy(to, rest_.data(), count);
    rest_.remove_prefix(count);
  }

  std::string_view rest_;
};

template <class T>
std::string to_bytes(T& value) {
  ByteWriter writer;
  writer(value);
  return std::move(writer).take();
}

template <class T>
T from_bytes(std::string_view bytes) {
  T value{};
  ByteReader{bytes}(value);
  return value;
}

}  // namespace cubist::base
