#pragma once

// Kernels as PTX, SPIR-V or WGSL, for another engine to run. It needs no device and no driver.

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

/// A ready-made target, such as `sm_90`, `vulkan-1.2` or `browser`. Its limits may be changed.
CUBIST_API Target target_named(std::string_view name);
/// All that `target_named` takes.
CUBIST_API std::vector<std::string> target_names();

/// Stands for a buffer in `compile`, and has no memory. The code serves buffers of any size:
/// `count` matters only to `subbuffer` and to a tensor's shape.
CUBIST_API AnyBuffer placeholder(Type type, std::size_t count = max_vector_width);
template <HostElement T>
Buffer<T> placeholder(std::size_t count = max_vector_width) {
  return placeholder(type_of<T>, count).template as<T>();
}

/// What a launch would take from its grid.
struct CompileOptions {
  Extent units{};           ///< The shape of a cube.
  bool flat_grid = false;   ///< A promise of one cube along y and z, which saves a little work.
  bool wide_index = false;  ///< Whether a buffer may have 2^31 bytes, or a grid as many units.
};

/// The language of a `CompiledKernel`, which follows from the target.
enum class CodeFormat { ptx, spirv, wgsl };

/// A kernel's code, and what an engine must give it. Buffers and scalars are numbered apart, each
/// in the order of the parameters and their members.
struct CUBIST_API CompiledKernel {
  struct BufferParameter {
    Type type;
    unsigned alignment = 0;  ///< Of its first element, in bytes.
    /// Buffers may overlap only if they have the same group, or if all their slices are const.
    unsigned alias_group = 0;
    /// Whether its slice is not const. For WGSL, whether its binding is `read_write`.
    bool writable = false;
    /// For WGSL, in group 0. A buffer that is never accessed has none.
    std::optional<unsigned> binding{};
  };

  struct ScalarParameter {
    Type type;
    std::uint64_t bits = 0;  ///< Of the value that `compile` was given. Any other will do.
  };

  /// Constant arrays that are not in the code, for the engine to upload.
  struct Table {
    std::vector<std::uint8_t> bytes{};
    std::optional<unsigned> binding{};  ///< For WGSL; it is read-only. SPIR-V takes an address.
  };

  /// For PTX: what `cuTensorMapEncodeTiled` needs for one shape of box in one tensor. The axes are
  /// in the tensor's order, and count elements. A kernel with any must get each field as a
  /// parameter of its own, since the driver pads them in its own way.
  struct TensorMap {
    struct Number {
      unsigned value = 0;
      bool is_scalar = false;  ///< Whether `value` is the number of the scalar that holds it.
    };

    unsigned buffer = 0;
    unsigned element_bytes = 0;
    unsigned swizzle_bytes = 0;
    std::vector<unsigned> box{};
    std::vector<Number> extents{};
    std::vector<Number> strides{};
  };

  /// An unsigned little-endian number in the block of arguments, or a tensor map.
  struct Field {
    enum class Kind : std::uint8_t {
      zero,
      cube_count,  ///< Of the whole grid, along the axis `number`.
      first_cube,  ///< Along the axis `number`; 0 unless the grid is dispatched in parts.
      address,     ///< Of the buffer `number`.
      offset,      ///< The bytes from the start of its binding to the buffer `number`.
      length,      ///< Of the buffer `number`, in elements of its `type`.
      scalar,      ///< The bits of the scalar `number`.
      table,       ///< The address of a copy of the table `number`.
      tensor_map,  ///< The `CUtensorMap` for the tensor map `number`.
    };

    Kind kind = Kind::zero;
    unsigned number = 0;
    std::size_t offset = 0;
    std::size_t bytes = 0;

    friend bool operator==(const Field&, const Field&) = default;
  };

  std::string name{};
  CodeFormat format = CodeFormat::ptx;
  std::string text{};                  ///< PTX or WGSL.
  std::vector<std::uint32_t> words{};  ///< SPIR-V.
  /// The name of the entry point in the code.
  std::string entry{};
  /// What the code needs of the API: features of WebGPU, or capabilities and extensions of SPIR-V.
  std::vector<std::string> features{};

  Extent units{};        ///< The block or workgroup has as many units as this, all along x.
  int cluster_size = 1;  ///< It must divide the cubes along x. The PTX declares it.
  int plane_size = 0;
  int index_bits = 0;
  std::size_t shared_bytes = 0;  ///< For PTX, it is dynamic shared memory.

  std::vector<BufferParameter> buffers{};
  std::vector<ScalarParameter> scalars{};
  std::vector<Table> tables{};
  std::vector<TensorMap> tensor_maps{};
  /// The block of arguments is PTX's parameters, SPIR-V's push constants, or WGSL's uniform buffer
  /// at binding 0.
  std::vector<Field> fields{};
  std::size_t argument_bytes = 0;
  /// For SPIR-V: the block is too large, so the push constants hold only the address of a copy.
  bool arguments_by_address = false;

  /// All of the above as a JSON object, under the same names.
  [[nodiscard]] std::string json() const;
};

namespace detail {

template <auto Kernel, bool Checked, class... Parameters>
class CUBIST_LOCAL Compiler {
 public:
  constexpr explicit Compiler(Launcher<Kernel, Checked, Parameters...> launcher)
      : launcher_(launcher) {}

  [[nodiscard]] CompiledKernel operator()(const Target& target, const CompileOptions& options,
                                          const Parameters&... arguments) const {
    CompiledKernel result;
    Launch launch(target, options, result);
    launcher_.submit(launch, arguments...);
    return result;
  }

  /// The same under another name.
  [[nodiscard]] constexpr Compiler named(std::string_view name) const {
    return Compiler(launcher_.named(name));
  }

 private:
  Launcher<Kernel, Checked, Parameters...> launcher_;
};

}  // namespace detail

/// `compile<kernel>(target, {.units = 256}, arguments...)` gives the code that a launch with such
/// arguments would run. Buffers may be placeholders, or on any device.
template <auto Kernel>
CUBIST_LOCAL inline constexpr auto compile = detail::Compiler(launch<Kernel>);

/// The same without bounds checks.
template <auto Kernel>
CUBIST_LOCAL inline constexpr auto compile_unchecked = detail::Compiler(launch_unchecked<Kernel>);

}  // namespace cubist
