#pragma once

/// @file
/// Ahead-of-time compilation of kernels to PTX, AMD's code objects, SPIR-V or WGSL, for another
/// engine to run. It needs no device and no driver.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/runtime/buffer.hpp"
#include "cubist/runtime/launch.hpp"
#include "cubist/target.hpp"

namespace cubist {

/// A ready-made target, such as `sm_90`, `gfx942` or `browser`. Its limits may be changed.
/// Throws `ErrorKind::invalid_argument` for an unknown name.
CUBIST_API Target target_named(std::string_view name);
/// Every name that `target_named` takes.
CUBIST_API std::vector<std::string> target_names();

/// Stands for a buffer in `compile`, and has no memory. The code serves buffers of any size:
/// `count` matters only to `subbuffer` and to a tensor's shape.
CUBIST_API AnyBuffer placeholder(Type type, std::size_t count = max_vector_width);
template <Storable T>
Buffer<T> placeholder(std::size_t count = max_vector_width) {
  return placeholder(detail::storage_type<T>(), detail::storage_count<T>(count)).template as<T>();
}

/// What a launch would take from its grid.
struct CompileOptions {
  Extent units{};          ///< The shape of a cube: `blockDim`.
  bool flat_grid = false;  ///< A promise of one cube along y and z, which saves a little work.
  /// Makes `Index` 64 bits wide, for buffers of 2^31 bytes or grids of as many units.
  bool wide_index = false;
};

/// The language of a `CompiledKernel`, which follows from the target.
enum class CodeFormat {
  ptx,    ///< For CUDA's driver API.
  spirv,  ///< For Vulkan.
  wgsl,   ///< For WebGPU.
  hsaco   ///< An AMD code object, for HIP's module API.
};

/// A kernel's code, and what an engine must give it. Buffers and scalars are numbered apart, each
/// in the order of the parameters and their members.
struct CUBIST_API CompiledKernel {
  /// A `Slice`, or the memory of a `Tensor`.
  struct BufferParameter {
    Type type;               ///< Of its elements.
    unsigned alignment = 0;  ///< Of its first element, in bytes.
    /// Buffers may overlap only if they have the same group, or if all their slices are const.
    unsigned alias_group = 0;
    /// Whether its slice is not const. For WGSL, whether its binding is `read_write`.
    bool writable = false;
    /// For WGSL, in group 0. A buffer that is never accessed has none.
    std::optional<unsigned> binding{};
  };

  /// A value that the engine passes at each launch.
  struct ScalarParameter {
    Type type;               ///< Its type in the kernel.
    std::uint64_t bits = 0;  ///< Of the value that `compile` was given. Any other will do.
  };

  /// Constant arrays that are not in the code, for the engine to upload.
  struct Table {
    std::vector<std::uint8_t> bytes{};  ///< What to upload.
    std::optional<unsigned> binding{};  ///< For WGSL; it is read-only. SPIR-V takes an address.
  };

  /// For PTX: a TMA descriptor, as the arguments that `cuTensorMapEncodeTiled` needs for one shape
  /// of box in one tensor. The axes are in the tensor's order, and count elements. A kernel with
  /// any must get each field as a parameter of its own, since the driver pads them in its own way.
  struct TensorMap {
    /// An extent or a stride, which is compiled in or passed at launch.
    struct Number {
      unsigned value = 0;      ///< The constant, or an index into `scalars`.
      bool is_scalar = false;  ///< Whether `value` is such an index.
    };

    unsigned buffer = 0;            ///< An index into `buffers`.
    unsigned element_bytes = 0;     ///< The size of one element.
    unsigned swizzle_bytes = 0;     ///< 32, 64 or 128; 0 for no swizzle.
    std::vector<unsigned> box{};    ///< The extents of one copy.
    std::vector<Number> extents{};  ///< The tensor's shape.
    std::vector<Number> strides{};  ///< The tensor's strides.
  };

  /// An unsigned little-endian number in the block of arguments, or a tensor map.
  struct Field {
    /// What the engine writes into a field.
    enum class Kind : std::uint8_t {
      zero,        ///< Always 0.
      cube_count,  ///< Of the whole grid, along the axis `number`.
      first_cube,  ///< Along the axis `number`; 0 unless the grid is dispatched in parts.
      address,     ///< Of the buffer `number`.
      offset,      ///< The bytes from the start of its binding to the buffer `number`.
      length,      ///< Of the buffer `number`, in elements of its `type`.
      scalar,      ///< The bits of the scalar `number`.
      table,       ///< The address of a copy of the table `number`.
      tensor_map,  ///< The `CUtensorMap` for the tensor map `number`.
    };

    Kind kind = Kind::zero;  ///< What to write.
    unsigned number = 0;     ///< Which axis, buffer, scalar, table or tensor map.
    std::size_t offset = 0;  ///< In bytes, from the start of the block.
    std::size_t bytes = 0;   ///< The field's size.

    friend bool operator==(const Field&, const Field&) = default;
  };

  std::string name{};                   ///< The kernel's, as in dumps and messages.
  CodeFormat format = CodeFormat::ptx;  ///< Tells whether `text` or `words` holds the code.
  std::string text{};                   ///< PTX or WGSL.
  std::vector<std::uint32_t> words{};   ///< SPIR-V, or the ELF file of a code object.
  /// The name of the entry point in the code.
  std::string entry{};
  /// What the code needs of the API: features of WebGPU, or capabilities and extensions of SPIR-V.
  std::vector<std::string> features{};

  /// The cube's shape. The block or workgroup has as many threads, all along x.
  Extent units{};
  /// The cubes in a thread block cluster, as the PTX declares. It must divide the grid along x.
  int cluster_size = 1;
  int plane_size = 0;            ///< The warp or subgroup size that the code assumes.
  int index_bits = 0;            ///< The width of `Index`: 32 or 64.
  std::size_t shared_bytes = 0;  ///< For each cube. For PTX and a code object, it is dynamic.

  std::vector<BufferParameter> buffers{};  ///< The memory to bind.
  std::vector<ScalarParameter> scalars{};  ///< The values to pass.
  std::vector<Table> tables{};             ///< The constant arrays to upload.
  std::vector<TensorMap> tensor_maps{};    ///< The TMA descriptors to encode.
  /// The layout of the block of arguments, which is PTX's parameters, a code object's kernarg
  /// segment, SPIR-V's push constants, or WGSL's uniform buffer at binding 0.
  std::vector<Field> fields{};
  std::size_t argument_bytes = 0;  ///< The size of that block.
  /// For SPIR-V: the block is too large, so the push constants hold only the address of a copy.
  bool arguments_by_address = false;

  /// The whole struct as a JSON object, under the same names.
  [[nodiscard]] std::string json() const;
};

namespace detail {

/// The type of `compile<kernel>`.
template <auto Kernel, bool Checked, class... Parameters>
class CUBIST_LOCAL Compiler {
 public:
  constexpr explicit Compiler(Launcher<Kernel, Checked, Parameters...> launcher)
      : launcher_(launcher) {}

  /// Records and compiles the kernel. Throws what a launch would, and refuses a kernel that calls
  /// `print`.
  [[nodiscard]] CompiledKernel operator()(const Target& target, const CompileOptions& options,
                                          const Parameters&... arguments) const {
    CompiledKernel result;
    Launch launch(target, options, result);
    launcher_.submit(launch, arguments...);
    return result;
  }

  /// The same, with another name for the kernel.
  [[nodiscard]] constexpr Compiler named(std::string_view name) const {
    return Compiler(launcher_.named(name));
  }

 private:
  Launcher<Kernel, Checked, Parameters...> launcher_;
};

}  // namespace detail

/// Gives the code that a launch with such arguments would run, as `nvcc --ptx` does:
/// `compile<kernel>(target, {.units = 256}, arguments...)`. Buffers may be placeholders, or on any
/// device.
template <auto Kernel>
CUBIST_LOCAL inline constexpr auto compile = detail::Compiler(launch<Kernel>);

/// `compile` without bounds checks.
template <auto Kernel>
CUBIST_LOCAL inline constexpr auto compile_unchecked = detail::Compiler(launch_unchecked<Kernel>);

}  // namespace cubist
