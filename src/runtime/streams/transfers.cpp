#include "runtime/streams/transfers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <string>

#include "cubist/error.hpp"
#include "hal/host_copy.hpp"
#include "runtime/streams/device_state.hpp"

namespace cubist::runtime {
namespace {

using detail::BufferAccess;

/// The host copies one part while the device copies others.
constexpr std::size_t parts_in_flight = 4;
constexpr std::size_t largest_part = 16 << 20;
/// What a small write counts as, which bounds the number of events.
constexpr std::size_t least_held_bytes = 4 << 10;
/// Querying earlier writes may cost a submission, so small ones gather up to this.
constexpr std::size_t unchecked_bytes = 256 << 10;

/// Large parts keep all cores copying, but nothing overlaps with the first and the last.
std::size_t part_of(std::size_t bytes) {
  return std::clamp(std::bit_floor(bytes / 16), largest_part / 8, largest_part);
}

std::unique_ptr<hal::Event> start(StreamState& stream, Access access, const hal::Copy& copy) {
  std::unique_ptr<hal::Event> done;
  stream.run({&access, 1}, [&](hal::Queue& queue) {
    queue.copy(copy);
    done = queue.record(hal::Timing::off);
  });
  return done;
}

}  // namespace

Transfers::Transfers(DeviceState& device)
    : stages_(device.backend().traits().stages_transfers),
      pinned_({.device = &device,
               .name = "the pinned memory of " + device.backend().properties().name,
               .allocate = [&](std::size_t bytes) {
                 return deep([&] { return device.backend().allocate_pinned(bytes); });
               }}) {}

Transfers::Stage Transfers::make_stage(std::size_t bytes) {
  Allocation* block = pinned_.allocate(bytes);
  return {{block->place.host(), [block](std::byte* /*bytes*/) { block->release(); }}, block->place};
}

std::shared_ptr<std::byte> Transfers::pin(std::size_t bytes) {
  if (stages_) {
    in_flight_.collect();
    return make_stage(bytes).bytes;
  }
  constexpr std::align_val_t alignment{hal::allocation_alignment};
  if (void* memory = operator new(bytes, alignment, std::nothrow)) {
    return {static_cast<std::byte*>(memory), [](void* same) { operator delete(same, alignment); }};
  }
  throw Error(ErrorKind::out_of_memory,
              "out of memory: the host has no room for " + std::to_string(bytes) + " bytes");
}

void Transfers::hold(std::shared_ptr<hal::Event> event, std::shared_ptr<std::byte> memory,
                     std::size_t bytes) {
  in_flight_.add(std::move(event), std::move(memory), std::max(bytes, least_held_bytes));
}

void Transfers::write(StreamState& stream, const AnyBuffer& to, std::span<const std::byte> bytes) {
  if (!stages_) {
    stream.run({{writing(to)}},
               [&](hal::Queue& queue) { queue.write(BufferAccess::place(to), bytes); });
    return;
  }
  if (const std::optional<hal::Place> from = pinned_.find(bytes)) {
    start(stream, writing(to), {*from, BufferAccess::place(to), bytes.size()})->wait();
    return;
  }
  const std::size_t part_bytes = part_of(bytes.size());
  for (std::size_t done = 0; done < bytes.size(); done += part_bytes) {
    const std::size_t size = std::min(bytes.size() - done, part_bytes);
    if (in_flight_.bytes() > unchecked_bytes)
      in_flight_.collect((parts_in_flight * largest_part) - size);
    const Stage stage = make_stage(size);
    hal::copy_on_host(&bytes[done], stage.bytes.get(), size);
    hold(start(stream, writing(to), {stage.place, BufferAccess::place(to, done), size}),
         stage.bytes, size);
  }
}

void Transfers::read(StreamState& stream, const AnyBuffer& from, std::span<std::byte> bytes) {
  if (!stages_) {
    stream.run({{reading(from)}},
               [&](hal::Queue& queue) { queue.read(BufferAccess::place(from), bytes); });
    return;
  }
  if (const std::optional<hal::Place> to = pinned_.find(bytes)) {
    start(stream, reading(from), {BufferAccess::place(from), *to, bytes.size()})->wait();
    return;
  }
  const std::size_t part_bytes = part_of(bytes.size());
  const std::size_t parts = (bytes.size() + part_bytes - 1) / part_bytes;
  const auto size_of = [&](std::size_t part) {
    return std::min(bytes.size() - (part * part_bytes), part_bytes);
  };
  in_flight_.collect();
  std::array<Stage, parts_in_flight> stages;
  std::array<std::unique_ptr<hal::Event>, parts_in_flight> arrivals;
  for (std::size_t k = 0; k < std::min(parts, parts_in_flight); ++k)
    stages[k] = make_stage(size_of(k));
  for (std::size_t part = 0, started = 0; part < parts; ++part) {
    for (; started < std::min(parts, part + parts_in_flight); ++started) {
      const std::size_t slot = started % parts_in_flight;
      arrivals[slot] = start(
          stream, reading(from),
          {BufferAccess::place(from, started * part_bytes), stages[slot].place, size_of(started)});
    }
    const std::size_t slot = part % parts_in_flight;
    arrivals[slot]->wait();
    hal::copy_on_host(stages[slot].bytes.get(), &bytes[part * part_bytes], size_of(part));
  }
}

std::shared_ptr<hal::Event> Transfers::start_read(StreamState& stream, const AnyBuffer& from,
                                                  const std::shared_ptr<std::byte>& to) {
  const hal::Place place = pinned_.find({to.get(), from.size_bytes()}).value_or(hal::Place{});
  return start(stream, reading(from), {BufferAccess::place(from), place, from.size_bytes()});
}

void Transfers::trim() {
  in_flight_.collect_all();
  pinned_.trim();
  pinned_.forget_peaks();
}

}  // namespace cubist::runtime
