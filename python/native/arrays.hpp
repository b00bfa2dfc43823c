#pragma once

// The arrays of one call: they choose its device and stream, and are brought there.

#include <list>
#include <memory_resource>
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

/// For how long a call uses its arrays.
enum class Need : std::uint8_t {
  one_launch,   ///< On the call's stream alone.
  whole_call,   ///< On any stream.
  beyond_call,  ///< Their memory is kept for as long as their tensors are.
};

/// The arrays of a launch that has borrowed them all, on a stream that is kept.
struct Loans {
  struct Loan {
    runtime::TensorDescription description;
    std::size_t bytes;
    bool is_written;
  };

  const Stream* stream;
  void* native_stream;
  std::vector<Loan> arrays;
};

class Arrays {
 public:
  explicit Arrays(std::pmr::memory_resource* memory = std::pmr::get_default_resource())
      : entries_(memory) {}
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays();

  /// A `cubist.Buffer` or another library's array. Errors start with `name`, which is not copied.
  void add(nb::handle object, const std::string& name);
  void add_with_own_name(nb::handle object, std::string name) {
    add(object, names_.emplace_back(std::move(name)));
  }

  // These need no GIL.

  /// Chooses the stream, and gives each array a tensor there.
  void bring(const Place& place, Need need);
  [[nodiscard]] const Stream& stream() const {
    return kept_stream_ != nullptr ? *kept_stream_ : stream_.value();
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const Array& operator[](std::size_t number) const;
  /// Before the work. It refuses a read-only array.
  void will_write(std::size_t number);
  /// For an array that is probably only read: it is copied back, but no write is announced.
  void may_write(std::size_t number);
  /// Of their addresses and shapes; 0 unless they may all be borrowed.
  [[nodiscard]] std::uint64_t hash(std::uint64_t seed) const;
  /// After those two steps.
  [[nodiscard]] std::optional<Loans> loans() const;
  /// In their place, if they would come to the same loans. The arrays then have no tensors.
  [[nodiscard]] bool bring_as_before(const Loans& loans);
  /// After the work. Host arrays then hold their results, and other libraries' streams wait for
  /// theirs.
  void finish();

  /// After that, with the GIL. PyTorch must know of a write, to refuse a stale gradient.
  void announce_writes() const;

 private:
  struct Entry {
    Entry(nb::handle object, const std::string& name);

    const std::string& name;
    nb::object original;
    std::optional<ForeignArray> foreign;
    std::optional<Array> array;
    bool is_written = false;
    bool may_be_written = false;
    bool is_staged = false;
    bool is_borrowed = false;
    std::optional<Stream> other_stream;  ///< Its library's, if the work is not on that.

    [[nodiscard]] bool is_on_host() const { return foreign && foreign->is_on_host(); }
  };

  [[nodiscard]] Device choose_device(const Place& place) const;
  void choose_stream(const Place& place, const Device& device);
  void adopt(Entry& entry, const Device& device, Need need);
  void stage();

  std::list<std::string> names_;
  std::pmr::list<Entry> entries_;  ///< They cannot move.
  std::vector<Entry*> staged_;
  std::optional<Stream> stream_;
  const Stream* kept_stream_ = nullptr;  ///< In its place, since a copy takes a lock.
};

}  // namespace cubist::python
