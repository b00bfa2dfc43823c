#include "arrays.hpp"

#include <algorithm>
#include <cstdlib>

#include "cubist/kernels/map.hpp"
#include "foreign_places.hpp"
#include "gil.hpp"
#include "parts.hpp"
#include "releases.hpp"
#include "waiting.hpp"

namespace cubist::python {
namespace {

using namespace nb::literals;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorKind::invalid_argument, message);
}

const Device& host_device() {
  static const Device device = Device::open("cpu");
  return device;
}

/// For a call whose arrays are all on the host.
const Device& device_for_host_arrays() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): Python's own threads may race with this as with all
  const char* named = std::getenv("CUBIST_DEVICE");
  if (named == nullptr || *named == 0) return host_device();
  static const Device device = Device::open();
  return device;
}

bool shares_host_memory(const Device& device) {
  const std::string& backend = device.properties().target.backend;
  return backend == "cpu" || backend == "check";
}

Device device_named_by(const std::variant<Stream, Device>& place) {
  const auto* stream = std::get_if<Stream>(&place);
  return stream != nullptr ? stream->device() : std::get<Device>(place);
}

auto& item_of(auto& list, std::size_t number) {
  if (number >= list.size()) throw std::out_of_range("the call has no such array");
  return *std::next(list.begin(), static_cast<std::ptrdiff_t>(number));
}

std::vector<std::uint64_t> numbers_of(const Dimensions& numbers) {
  return {numbers.begin(), numbers.end()};
}

/// Between tensors of one shape and type. One of them may be on another device than the stream.
void transfer(const Stream& stream, const AnyTensor& from, const AnyTensor& to) {
  if (from.shape() != to.shape() || from.element_type() != to.element_type()) {
    refuse("an array of " + from.element_type().name() + " " + from.shape().to_string() +
           " cannot be copied to one of " + to.element_type().name() + " " +
           to.shape().to_string());
  }
  if (from.size() == 0) return;
  const auto stream_for = [&](const AnyTensor& tensor) {
    const Device device = tensor.buffer().device();
    return device == stream.device() ? stream : Stream(device);
  };
  const auto dense_beside = [&](const AnyTensor& tensor) {
    if (tensor.is_contiguous()) return tensor;
    return AnyTensor(stream_for(tensor).empty(tensor.element_type(), tensor.size()),
                     tensor.shape());
  };
  const AnyTensor source = dense_beside(from);
  const AnyTensor target = dense_beside(to);
  if (!from.is_contiguous()) kernels::copy(stream_for(from), from, source);
  stream.copy(source.buffer(), target.buffer());
  if (!to.is_contiguous()) kernels::copy(stream_for(to), target, to);
  // Python goes on to use the host's memory.
  for (const AnyTensor* end : {&from, &to}) {
    if (end->buffer().device() != stream.device()) stream_for(*end).sync();
  }
}

}  // namespace

Arrays::~Arrays() {
  entries_.clear();
  release_pending();
}

Arrays::Entry::Entry(nb::handle object, const std::string& name) : name(name) {
  if (nb::isinstance<Array>(object)) {
    array = nb::cast<const Array&>(object);
  } else {
    original = nb::borrow(object);
    foreign.emplace(object, name);
  }
}

void Arrays::add(nb::handle object, const std::string& name) {
  entries_.emplace_back(object, name);
}

const Array& Arrays::operator[](std::size_t number) const {
  return item_of(entries_, number).array.value();
}

Device Arrays::choose_device(const Place& place) const {
  std::optional<Device> device;
  const Entry* chooser = nullptr;
  if (place) device = device_named_by(*place);
  // Buffers first: theirs may have been opened with options.
  for (const bool takes_foreign : {false, true}) {
    for (const Entry& entry : entries_) {
      if (entry.foreign.has_value() != takes_foreign || entry.is_on_host()) continue;
      if (!device) {
        device = takes_foreign ? device_of(*entry.foreign) : entry.array->tensor.buffer().device();
        chooser = &entry;
      } else if (takes_foreign
                     ? chooser == nullptr || !chooser->foreign ||
                           !are_same(chooser->foreign->location(), entry.foreign->location())
                     : entry.array->tensor.buffer().device() != *device) {
        const std::string own = takes_foreign
                                    ? entry.foreign->device_name()
                                    : entry.array->tensor.buffer().device().properties().name;
        const auto other = [&] { return chooser != nullptr ? chooser->name : "the call"; };
        if (own != device->properties().name) {
          refuse(entry.name + " is on " + own + ", but " + other() + " is on " +
                 device->properties().name);
        }
        if (!takes_foreign)
          refuse(entry.name + " is on a " + own + " with other options than that of " + other());
      }
    }
  }
  return device ? *device : device_for_host_arrays();
}

void Arrays::choose_stream(const Place& place, const Device& device) {
  const auto first = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.foreign && !entry.is_on_host(); });
  if (const Stream* given = place ? std::get_if<Stream>(&*place) : nullptr) {
    stream_ = *given;
  } else if (first == entries_.end()) {
    stream_.emplace(device);
  } else {
    kept_stream_ = kept_stream_of(*first->foreign, device);
    if (kept_stream_ == nullptr) stream_ = adopt_stream(device, first->foreign->native_stream());
  }
}

void Arrays::bring(const Place& place, Need need) {
  const Device device = choose_device(place);
  choose_stream(place, device);
  // A framework's own graph keeps its addresses valid, and reuses those of tensors that are freed.
  if (stream().is_capturing())
    need =
        runtime::has_own_capture(stream()) ? Need::beyond_call : std::max(need, Need::whole_call);
  for (Entry& entry : entries_) {
    if (!entry.foreign) continue;
    try {
      adopt(entry, device, need);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::unsupported) refuse(entry.name + ": " + error.what());
      throw Error(error.kind(), entry.name + ": " + error.what());
    }
  }
  if (!staged_.empty()) stage();
}

void Arrays::adopt(Entry& entry, const Device& device, Need need) {
  const ForeignArray& foreign = entry.foreign.value();
  const auto take = [&](const Stream& stream, bool keeps_alive) {
    entry.array = {foreign.adopted(stream, keeps_alive), foreign.is_read_only()};
  };
  if (foreign.is_on_host()) {
    entry.is_staged = !shares_host_memory(device);
    if (entry.is_staged) staged_.push_back(&entry);
    take(entry.is_staged ? Stream(host_device()) : stream(), true);
  } else if (native_handle(stream()) != foreign.native_stream()) {
    entry.other_stream = adopt_stream(device, foreign.native_stream());
    take(*entry.other_stream, true);
  } else if (const AnyTensor* loan =
                 need == Need::one_launch ? foreign.borrowed(stream()) : nullptr) {
    entry.array.emplace(*loan);
    entry.is_borrowed = true;
  } else {
    take(stream(), need == Need::beyond_call);  // its library frees in the order of this stream
  }
}

// Arrays that overlap share one copy, and so still alias.
void Arrays::stage() {
  if (stream().is_capturing()) {
    refuse(staged_[0]->name + " is on the host, so a graph on " +
           stream().device().properties().name + " cannot use it: upload it first");
  }
  const auto start = [](const Entry* entry) { return entry->foreign->first_byte(); };
  const auto bytes = [](const Entry* entry) { return entry->array->tensor.buffer().size_bytes(); };
  std::ranges::sort(staged_, {}, start);
  for (auto first = staged_.begin(); first != staged_.end();) {
    std::byte* end = start(*first) + bytes(*first);
    auto last = first + 1;
    for (; last != staged_.end() && start(*last) < end; ++last)
      end = std::max(end, start(*last) + bytes(*last));
    const std::span whole(start(*first), end);
    // Each of several keeps the alignment that it has on the host.
    const std::size_t padding =
        last - first > 1 ? reinterpret_cast<std::uintptr_t>(whole.data()) % sizeof(double) : 0;
    const AnyBuffer copy = stream().empty({Element::u8}, padding + whole.size());
    stream().write_bytes(copy.subbuffer(padding, whole.size()), whole);
    for (; first != last; ++first) {
      AnyTensor& tensor = (*first)->array->tensor;
      const AnyBuffer part =
          copy.subbuffer(padding + (start(*first) - whole.data()), bytes(*first));
      tensor = {part.reinterpreted(tensor.element_type()), tensor.shape(), tensor.strides()};
    }
  }
}

void Arrays::will_write(std::size_t number) {
  Entry& entry = item_of(entries_, number);
  if (entry.array.value().is_read_only)
    refuse(entry.name + " is written, but the array is read-only");
  // The tuner gives a trial a scratch copy of each buffer that it knows, and this one is new.
  if (entry.foreign && detail::is_in_tuning_trial())
    refuse(entry.name +
           " is written while tuning, so pass it to the tuned function as an argument");
  entry.is_written = true;
}

void Arrays::may_write(std::size_t number) {
  Entry& entry = item_of(entries_, number);
  entry.may_be_written = !entry.array.value().is_read_only;
}

std::uint64_t Arrays::hash(std::uint64_t seed) const {
  for (const Entry& entry : entries_) {
    if (!entry.foreign || entry.foreign->description() == nullptr) return 0;
    seed = entry.foreign->description()->hash(seed);
  }
  return entries_.empty() ? 0 : seed;
}

std::optional<Loans> Arrays::loans() const {
  if (kept_stream_ == nullptr || !std::ranges::all_of(entries_, &Entry::is_borrowed)) return {};
  Loans loans{kept_stream_, native_handle(*kept_stream_), {}};
  for (const Entry& entry : entries_) {
    loans.arrays.push_back({*entry.foreign->description(),
                            entry.array->tensor.buffer().size_bytes(), entry.is_written});
  }
  return loans;
}

bool Arrays::bring_as_before(const Loans& loans) {
  const auto is_same = [&](const Entry& entry, const Loans::Loan& loan) {
    const runtime::TensorDescription* given =
        entry.foreign ? entry.foreign->description() : nullptr;
    return given != nullptr && *given == loan.description &&
           entry.foreign->native_stream() == loans.native_stream &&
           runtime::may_borrow(*loans.stream, given->first, loan.bytes);
  };
  if (!std::ranges::equal(entries_, loans.arrays, is_same) || loans.stream->is_capturing() ||
      detail::is_in_tuning_trial())
    return false;
  kept_stream_ = loans.stream;
  runtime::give_back_finished(*kept_stream_);
  auto loan = loans.arrays.begin();
  for (Entry& entry : entries_) entry.is_written = loan++->is_written;
  return true;
}

void Arrays::finish() {
  const auto is_elsewhere = [](const Entry& entry) {
    return entry.is_on_host() || entry.other_stream;
  };
  if (std::ranges::none_of(entries_, is_elsewhere)) return;
  if (stream().is_capturing() || detail::is_warming_up()) return;
  if (!staged_.empty()) {
    sync_interruptibly(stream());
  } else if (std::ranges::any_of(entries_, &Entry::is_on_host)) {
    stream().sync();  // the work is done, but its prints and failures are not out
  }
  for (const Entry& entry : entries_) {
    const AnyBuffer& buffer = entry.array.value().tensor.buffer();
    if (entry.other_stream) pointer_of(*entry.other_stream, buffer);
    if (!entry.is_staged || !(entry.is_written || entry.may_be_written) || buffer.size() == 0)
      continue;
    const AnyTensor& tensor = entry.array->tensor;
    if (tensor.size() == buffer.size()) {
      stream().read_bytes(buffer, {entry.foreign->first_byte(), buffer.size_bytes()});
    } else {  // the gaps between its elements may belong to another thread
      transfer(stream(), tensor, entry.foreign->adopted(host_device(), true));
    }
  }
}

void Arrays::announce_writes() const {
  for (const Entry& entry : entries_) {
    if (entry.is_written && entry.foreign) entry.foreign->announce_write();
  }
}

void bind_arrays(nb::module_& module) {
  using Numbers = std::vector<std::uint64_t>;
  nb::class_<Array>(module, "Array")
      .def(nb::init<const Array&>())
      .def_static(
          "allocate",
          [](const Stream& stream, Type type, const Numbers& shape, bool is_zeroed) {
            std::size_t count = 1;
            for (const std::uint64_t extent : shape) {
              if (__builtin_mul_overflow(count, extent, &count)) refuse("the shape is too large");
            }
            return Array{
                {is_zeroed ? stream.zeros(type, count) : stream.empty(type, count), shape}};
          },
          Unlocked())
      .def_prop_ro("_type", [](const Array& self) { return self.tensor.element_type(); })
      .def_prop_ro("_shape", [](const Array& self) { return numbers_of(self.tensor.shape()); })
      .def_prop_ro("_strides", [](const Array& self) { return numbers_of(self.tensor.strides()); })
      .def_prop_ro("_device", [](const Array& self) { return self.tensor.buffer().device(); })
      .def_ro("is_read_only", &Array::is_read_only)
      .def("is_contiguous", [](const Array& self) { return self.tensor.is_contiguous(); })
      .def("_permute",
           [](const Array& self, const std::vector<int>& order) {
             return Array{self.tensor.permute(order), self.is_read_only};
           })
      .def("_slice",
           [](const Array& self, int axis, std::uint64_t start, std::uint64_t count,
              std::uint64_t step) {
             return Array{self.tensor.slice(axis, start, count, step), self.is_read_only};
           })
      .def("_fix",
           [](const Array& self, int axis, std::uint64_t position) {
             return Array{self.tensor.fix(axis, position), self.is_read_only};
           })
      .def("_broadcast",
           [](const Array& self, const Numbers& shape) {
             return Array{self.tensor.broadcast(shape), self.is_read_only};
           })
      .def("_reshape",
           [](const Array& self, const Numbers& shape) {
             return Array{self.tensor.reshape(shape), self.is_read_only};
           })
      .def("_reinterpret",
           [](const Array& self, Type type) {
             const AnyBuffer buffer = self.tensor.buffer().reinterpreted(type);
             return Array{{buffer, {buffer.size()}}, self.is_read_only};
           })
      .def("_capsule", [](const Array& self, const Stream& stream, bool is_versioned) {
        return dlpack_capsule(stream, self.tensor, is_versioned);
      });

  module.def("adopt", [](nb::handle object) {
    const ForeignArray foreign(object, "the argument");
    const ReleasedGil released;
    const Stream stream = foreign.is_on_host()
                              ? Stream(host_device())
                              : adopt_stream(device_of(foreign), foreign.native_stream());
    return Array{foreign.adopted(stream, true), foreign.is_read_only()};
  });
  module.def(
      "transfer",
      [](const Stream& stream, const Array& from, const Array& to) {
        transfer(stream, from.tensor, to.tensor);
      },
      Unlocked());

  nb::class_<Arrays>(module, "Arrays")
      .def(nb::init<>())
      .def("add", &Arrays::add_with_own_name, "array"_a.none(), "name"_a)
      .def(
          "bring",
          [](Arrays& self, const Place& place, bool outlives_call) {
            self.bring(place, outlives_call ? Need::beyond_call : Need::whole_call);
          },
          "place"_a.none(), "outlives_call"_a, Unlocked())
      .def("stream", [](const Arrays& self) { return self.stream(); })
      .def("array", [](const Arrays& self, std::size_t number) { return self[number]; })
      .def("will_write", &Arrays::will_write)
      .def("may_write", &Arrays::may_write)
      .def("finish", [](Arrays& self) {
        {
          const ReleasedGil released;
          self.finish();
        }
        self.announce_writes();
      });
}

}  // namespace cubist::python
