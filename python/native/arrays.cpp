#include "arrays.hpp"

#include <algorithm>
#include <cstdlib>

#include "cubist/kernels/map.hpp"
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

Device device_of(const std::variant<Stream, Device>& place) {
  const auto* stream = std::get_if<Stream>(&place);
  return stream != nullptr ? stream->device() : std::get<Device>(place);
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

void Arrays::add(nb::handle object, std::string name) {
  Entry& entry = entries_.emplace_back(Entry{std::move(name)});
  if (nb::isinstance<Array>(object)) {
    entry.array = nb::cast<const Array&>(object);
  } else {
    entry.foreign.emplace(object, entry.name);
    entry.original = nb::borrow(object);
  }
}

Device Arrays::choose_device(const Place& place) const {
  std::optional<Device> device;
  std::string chooser = "the call";
  if (place) device = device_of(*place);
  // Buffers first: theirs may have been opened with options.
  for (const bool takes_foreign : {false, true}) {
    for (const Entry& entry : entries_) {
      if (entry.is_on_host() || entry.foreign.has_value() != takes_foreign) continue;
      const std::string own = takes_foreign
                                  ? entry.foreign->device_name()
                                  : entry.array->tensor.buffer().device().properties().name;
      if (!device) {
        device = takes_foreign ? Device::open(own) : entry.array->tensor.buffer().device();
        chooser = entry.name;
      } else if (own != device->properties().name) {
        refuse(entry.name + " is on " + own + ", but " + chooser + " is on " +
               device->properties().name);
      } else if (!takes_foreign && entry.array->tensor.buffer().device() != *device) {
        refuse(entry.name + " is on a " + own + " with other options than that of " + chooser);
      }
    }
  }
  return device ? *device : device_for_host_arrays();
}

void Arrays::bring(const Place& place, bool outlives_call) {
  const Device device = choose_device(place);
  if (const Stream* given = place ? std::get_if<Stream>(&*place) : nullptr) stream_ = *given;
  const auto first = std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.foreign && !entry.is_on_host(); });
  if (!stream_ && first != entries_.end())
    stream_ = adopt_stream(device, first->foreign->native_stream());
  if (!stream_) stream_ = Stream(device);
  for (Entry& entry : entries_) {
    if (!entry.foreign) continue;
    try {
      adopt(entry, device, outlives_call);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::unsupported) refuse(entry.name + ": " + error.what());
      throw Error(error.kind(), entry.name + ": " + error.what());
    }
  }
  stage();
}

void Arrays::adopt(Entry& entry, const Device& device, bool outlives_call) {
  const ForeignArray& foreign = entry.foreign.value();
  const auto take = [&](const Stream& stream, bool keeps_alive) {
    entry.array = {foreign.adopted(stream, keeps_alive), foreign.is_read_only()};
  };
  if (foreign.is_on_host()) {
    entry.is_staged = !shares_host_memory(device);
    take(entry.is_staged ? Stream(host_device()) : stream(), true);
  } else if (native_handle(stream()) == foreign.native_stream()) {
    // Its library frees in the order of this stream.
    take(stream(), outlives_call || stream().is_capturing());
  } else {
    entry.other_stream = adopt_stream(device, foreign.native_stream());
    take(*entry.other_stream, true);
  }
}

// Arrays that overlap share one copy, and so still alias.
void Arrays::stage() {
  std::vector<Entry*> staged;
  for (Entry& entry : entries_) {
    if (entry.is_staged) staged.push_back(&entry);
  }
  if (!staged.empty() && stream().is_capturing()) {
    refuse(staged[0]->name + " is on the host, so a graph on " +
           stream().device().properties().name + " cannot use it: upload it first");
  }
  const auto start = [](const Entry* entry) { return entry->foreign->first_byte(); };
  const auto bytes = [](const Entry* entry) { return entry->array->tensor.buffer().size_bytes(); };
  std::ranges::sort(staged, {}, start);
  for (auto first = staged.begin(); first != staged.end();) {
    std::byte* end = start(*first) + bytes(*first);
    auto last = first + 1;
    for (; last != staged.end() && start(*last) < end; ++last)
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
  Entry& entry = entries_.at(number);
  if ((*this)[number].is_read_only) refuse(entry.name + " is written, but the array is read-only");
  // The tuner gives a trial a scratch copy of each buffer that it knows, and this one is new.
  if (entry.foreign && detail::is_in_tuning_trial())
    refuse(entry.name +
           " is written while tuning, so pass it to the tuned function as an argument");
  entry.is_written = true;
}

void Arrays::finish() {
  if (stream().is_capturing() || detail::is_warming_up()) return;
  if (std::ranges::any_of(entries_, &Entry::is_staged)) {
    sync_interruptibly(stream());
  } else if (std::ranges::any_of(entries_, &Entry::is_on_host)) {
    stream().sync();  // the work is done, but its prints and failures are not out
  }
  for (const Entry& entry : entries_) {
    const AnyBuffer& buffer = entry.array.value().tensor.buffer();
    if (entry.other_stream) pointer_of(*entry.other_stream, buffer);
    if (!entry.is_staged || !entry.is_written || buffer.size() == 0) continue;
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
    if (entry.is_written && entry.foreign) announce_write(entry.original);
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
    const Stream stream = foreign.is_on_host() ? Stream(host_device())
                                               : adopt_stream(Device::open(foreign.device_name()),
                                                              foreign.native_stream());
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
      .def("add", &Arrays::add, "array"_a.none(), "name"_a)
      .def("bring", &Arrays::bring, "place"_a.none(), "outlives_call"_a, Unlocked())
      .def("stream", [](const Arrays& self) { return self.stream(); })
      .def("array", [](const Arrays& self, std::size_t number) { return self[number]; })
      .def("will_write", &Arrays::will_write)
      .def("finish", [](Arrays& self) {
        {
          const ReleasedGil released;
          self.finish();
        }
        self.announce_writes();
      });
}

}  // namespace cubist::python
