#include "runtime/streams/copies.hpp"

#include <algorithm>

#include "cubist/lang/position.hpp"
#include "cubist/runtime/launch.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"

namespace cubist::runtime {
namespace {

using detail::BufferAccess;
using detail::RuntimeAccess;

void clear_bytes(Slice<U8> bytes) { bytes[absolute_pos()] = 0; }
void copy_bytes(Slice<const U8> from, Slice<U8> to) { to[absolute_pos()] = from[absolute_pos()]; }

AnyBuffer bytes_of(const AnyBuffer& buffer, std::size_t offset, std::size_t count) {
  return buffer.reinterpreted({Element::u8}).subbuffer(offset, count);
}

/// A grid of exactly this many units, as a unit too many would be reported by `check`.
template <class Launch>
void for_each_grid(std::size_t count, const Launch& launch) {
  constexpr std::size_t cube = 256;
  const std::size_t whole = count - (count % cube);
  if (whole != 0) launch(cover(whole), 0, whole);
  if (whole != count) launch(Grid{.cubes = count - whole}, whole, count - whole);
}

/// The part of a buffer that starts and ends at multiples of `granule`.
struct Body {
  std::size_t start;
  std::size_t end;

  Body(const AnyBuffer& buffer, std::size_t granule)
      : start(std::min((0 - BufferAccess::place(buffer).offset) % granule, buffer.size_bytes())),
        end(buffer.size_bytes() - ((buffer.size_bytes() - start) % granule)) {}
};

void clear_aligned(StreamState& stream, const AnyBuffer& buffer, std::size_t start,
                   std::size_t end) {
  if (start == end) return;
  stream.submit({{writing(buffer)}}, [&](hal::Commands& commands) {
    commands.clear({BufferAccess::place(buffer, start), end - start});
  });
}

void copy_apart(StreamState& stream, const AnyBuffer& from, const AnyBuffer& to) {
  const auto by_kernel = [&](std::size_t start, std::size_t end) {
    for_each_grid(end - start, [&](const Grid& grid, std::size_t first, std::size_t count) {
      launch<copy_bytes>(RuntimeAccess::handle(stream), grid, bytes_of(from, start + first, count),
                         bytes_of(to, start + first, count));
    });
  };
  const std::size_t granule = stream.device().backend().traits().copy_granule;
  const Body body(to, granule);
  if (body.start == body.end || BufferAccess::place(from, body.start).offset % granule != 0) {
    return by_kernel(0, to.size_bytes());
  }
  stream.submit({{reading(from), writing(to)}}, [&](hal::Commands& commands) {
    commands.copy({BufferAccess::place(from, body.start), BufferAccess::place(to, body.start),
                   body.end - body.start});
  });
  by_kernel(0, body.start);
  by_kernel(body.end, to.size_bytes());
}

void copy_on_device(StreamState& stream, const AnyBuffer& from, const AnyBuffer& to) {
  // WebGPU refuses any copy within one of its buffers.
  const bool is_within_one = !stream.device().backend().traits().splits_allocations &&
                             BufferAccess::place(from).memory == BufferAccess::place(to).memory;
  if (!is_within_one && !from.overlaps(to)) return copy_apart(stream, from, to);
  const AnyBuffer between = stream.allocate(from.element_type(), from.size());
  copy_apart(stream, from, between);
  copy_apart(stream, between, to);
}

/// Returns when no other stream's work stands before the access.
void wait_for_turn(StreamState& stream, Access access) {
  stream.run({&access, 1}, [](hal::Queue& /*queue*/) {});
  stream.sync();
}

void copy_across(StreamState& source, const AnyBuffer& from, StreamState& target,
                 const AnyBuffer& to) {
  const std::size_t size = from.size_bytes();
  const hal::Device& a = source.device().backend();
  const hal::Device& b = target.device().backend();
  Transfers& out = source.device().transfers();
  Transfers& in = target.device().transfers();
  if (a.traits().queues == hal::Queues::per_thread) {
    wait_for_turn(source, reading(from));
    in.write(target, to, {BufferAccess::place(from).host(), size});
  } else if (b.traits().queues == hal::Queues::per_thread) {
    wait_for_turn(target, writing(to));
    out.read(source, from, {BufferAccess::place(to).host(), size});
  } else if (a.traits().copies_between_devices &&
             a.properties().target.backend == b.properties().target.backend) {
    wait_for_turn(source, reading(from));
    target.run({{writing(to)}}, [&](hal::Queue& queue) {
      queue.copy({BufferAccess::place(from), BufferAccess::place(to), size});
    });
    target.sync();
  } else {
    constexpr std::size_t part_bytes = 16 << 20;
    const std::shared_ptr<std::byte> between = out.pin(std::min(size, part_bytes));
    for (std::size_t done = 0; done < size; done += part_bytes) {
      const std::span part(between.get(), std::min(size - done, part_bytes));
      out.read(source, bytes_of(from, done, part.size()), part);
      in.write(target, bytes_of(to, done, part.size()), part);
    }
  }
  source.device().deliver(source);
}

}  // namespace

void clear(StreamState& stream, const AnyBuffer& buffer) {
  const auto by_kernel = [&](std::size_t start, std::size_t end) {
    for_each_grid(end - start, [&](const Grid& grid, std::size_t first, std::size_t count) {
      launch<clear_bytes>(RuntimeAccess::handle(stream), grid,
                          bytes_of(buffer, start + first, count));
    });
  };
  const Body body(buffer, stream.device().backend().traits().clear_granule);
  clear_aligned(stream, buffer, body.start, body.end);
  by_kernel(0, body.start);
  by_kernel(body.end, buffer.size_bytes());
}

void clear_new(StreamState& stream, const AnyBuffer& buffer) {
  const std::size_t granule = stream.device().backend().traits().clear_granule;
  clear_aligned(stream, buffer, 0, (buffer.size_bytes() + granule - 1) / granule * granule);
}

void copy(StreamState& stream, const AnyBuffer& from, const AnyBuffer& to) {
  DeviceState& source = device_of(*BufferAccess::allocation(from));
  DeviceState& target = device_of(*BufferAccess::allocation(to));
  if (&source != &stream.device()) {
    stream.device().require_own(target, "the copy's destination", "the stream");
  }
  if (&source == &target) return copy_on_device(stream, from, to);

  constexpr std::string_view doing = "copy between devices";
  stream.require_no_capture(doing);
  DeviceState& other = &source == &stream.device() ? target : source;
  require_usable(other);
  require_no_capture_by_this_thread(other, doing);
  StreamState& its = other.streams().this_threads();
  copy_across(&other == &source ? its : stream, from, &other == &source ? stream : its, to);
}

}  // namespace cubist::runtime
