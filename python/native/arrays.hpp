#pragma once

// The arrays of one call: they choose its device and stream, and are brought there.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "foreign_array.hpp"
#include "precompiled.hpp"

namespace cubist::python {

/// Where the caller wants the work. With a device, its arrays still choose the stream.
using Place = std::optional<std::variant<Stream, Device>>;

/// What `cubist.Buffer` holds.
struct Array {
  AnyTensor tensor;
  bool is_read_only = false;
};

class Arrays {
 public:
  Arrays() = default;
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays();

  /// A `cubist.Buffer` or another library's array. Errors start with `name`.
  void add(nb::handle object, std::string name);

  // These need no GIL.

  /// Chooses the stream, and gives each array a tensor there. With `outlives_call`, their memory
  /// is kept for as long as those tensors are.
  void bring(const Place& place, bool outlives_call = false);
  [[nodiscard]] const Stream& stream() const { return stream_.value(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const Array& operator[](std::size_t number) const {
    return entries_.at(number).array.value();
  }
  /// Before the work. It refuses a read-only array.
  void will_write(std::size_t number);
  /// After it. Host arrays then hold their results, and other libraries' streams wait for theirs.
  void finish();

  /// After that, with the GIL. PyTorch must know of a write, to refuse a stale gradient.
  void announce_writes() const;

 private:
  struct Entry {
    std::string name;
    nb::object original{};
    std::optional<ForeignArray> foreign{};
    std::optional<Array> array{};
    bool is_written = false;
    bool is_staged = false;
    std::optional<Stream> other_stream{};  ///< Its library's, if the work is not on that.

    [[nodiscard]] bool is_on_host() const { return foreign && foreign->is_on_host(); }
  };

  [[nodiscard]] Device choose_device(const Place& place) const;
  void adopt(Entry& entry, const Device& device, bool outlives_call);
  void stage();

  std::vector<Entry> entries_;
  std::optional<Stream> stream_;
};

}  // namespace cubist::python
