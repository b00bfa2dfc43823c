#pragma once

// What a compiler gives, a device loads, and the disk cache stores.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "compiler/abi/arguments.hpp"
#include "trace/record/box_tensor.hpp"
#include "trace/record/log.hpp"

namespace cubist::abi {

/// What a launch asks of the driver. The block or workgroup is one-dimensional.
struct Shape {
  unsigned units = 0;
  /// A cube that is too large, and whose units do not cooperate, is this many workgroups along x.
  unsigned parts = 1;
  unsigned cluster_size = 1;
  unsigned shared_bytes = 0;
  bool starts_early = false;        ///< Programmatic dependent launch (PDL).
  bool uses_planes = false;         ///< A subgroup must have the target's plane size.
  bool needs_full_planes = false;   ///< Vulkan's `computeFullSubgroups`.
  bool has_rows = false;            ///< The grid is flat, and may be dispatched in rows.
  std::uint64_t scratch_bytes = 0;  ///< For each thread of a CPU.
};

/// What a kernel does to a buffer.
struct BufferUse {
  bool reads = false;
  bool writes = false;
};

/// A storage buffer of a language that has no addresses. They are numbered from 1, as the block of
/// arguments is at 0.
struct Binding {
  /// The buffer parameters that it serves: one alias group, which lies in one allocation.
  std::vector<unsigned> buffers;
  bool writable = false;
  /// If it serves no parameter, the constant table that the host must put there.
  std::vector<std::uint8_t> contents{};
};

struct Binary {
  std::string name{};
  std::string code{};  ///< An object file, PTX, SPIR-V or WGSL.
  std::string entry{};
  Shape shape{};
  Arguments arguments{};
  /// If there are log sites, the log's hidden arguments come last.
  trace::log::Sites log{};
  std::vector<std::string> features{};  ///< What the code needs of the API.

  // Only some languages have these.
  std::vector<BufferUse> buffers{};  ///< For a device that places its own barriers.
  std::vector<Binding> bindings{};   ///< A buffer that is never accessed has none.
  /// `code` with every binding writable, for a launch that reads and writes parts of one
  /// allocation. Empty if no launch can need it.
  std::string all_writable_code{};
  std::vector<std::uint8_t> table{};  ///< The constant arrays, for `Field::Kind::table`.
  std::vector<trace::BoxTensor> tensor_maps{};
  std::string inline_code_lines{};  ///< The user's own assembly, to blame if the driver refuses it.

  /// What the driver has made of the code. `hal::Device::load` fills it in.
  std::string driver_cache{};
  /// In place of `code`, for a device that interprets the IR. It is not stored.
  std::shared_ptr<const void> program{};
};

/// For the same build of Cubist to read back.
std::string to_bytes(Binary& binary);
Binary from_bytes(std::string_view bytes);

/// The public form, as `compile` gives it.
CompiledKernel describe(Binary binary, CodeFormat format, const trace::Signature& signature,
                        const Target& target);

}  // namespace cubist::abi
