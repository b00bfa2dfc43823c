#include "opening.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cubist/error.hpp"
#include "report.hpp"

namespace cubist::command {
namespace {

struct Fix {
  std::string_view backend;  ///< Empty for any.
  std::string_view symptom;  ///< Part of the reason; empty for any.
  std::string_view advice;
};

/// The first that matches counts.
constexpr std::array fixes{
    Fix{"", "there is no device", "take a name from `cubist devices`"},
    Fix{"", "built without", "use the binary package, or install micromamba and build with ./dev"},
    Fix{"", "ends long loops", "name a newer driver's manifest in VK_ICD_FILENAMES, or use cpu"},
    Fix{"", "ulimit -f", "lift the limit on file sizes, or use cpu"},
    Fix{"", ": update the driver", "use cpu until then"},
    Fix{"cuda", "not installed",
        "install NVIDIA's driver (Debian: nvidia-driver), or start the container with --gpus all; "
        "no CUDA toolkit is needed"},
    Fix{"cuda", "too old", "update NVIDIA's driver"},
    Fix{"cuda", "compute capability", "use vulkan on this GPU"},
    Fix{"cuda", "",
        "make sure that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it; "
        "restart after an update of the driver"},
    Fix{"vulkan", "loader", "install Vulkan's loader (Debian: libvulkan1; Fedora: vulkan-loader)"},
    Fix{"vulkan", " lacks ", "update the GPU's driver, or use webgpu, which needs less of it"},
    Fix{"webgpu", "libwgpu_native.so",
        "use the binary package, which has it, or install conda-forge's wgpu-native"},
    Fix{"webgpu", "has version", "put that version first on LD_LIBRARY_PATH"},
    Fix{"webgpu", "wgpu-native lacks", "install the version that dependencies.txt names"},
    Fix{"webgpu", "", "get the vulkan device to work, whose loader and driver wgpu-native uses"},
    Fix{"vulkan", "",
        "install the GPU's Vulkan driver (Debian: mesa-vulkan-drivers or nvidia-vulkan-icd), and "
        "check VK_ICD_FILENAMES and VK_DRIVER_FILES if they are set"},
};

}  // namespace

std::string_view fix_for(std::string_view name, std::string_view reason) {
  const auto* fix = std::ranges::find_if(fixes, [&](const Fix& candidate) {
    return name.starts_with(candidate.backend) && reason.find(candidate.symptom) != reason.npos;
  });
  return fix != fixes.end() ? fix->advice : "";
}

Device open_device(const std::string& name) {
  try {
    return Device::open(name);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid_argument) throw UsageError(error.what());
    const char* chosen = name.empty() ? std::getenv("CUBIST_DEVICE") : name.c_str();
    const std::string fix(fix_for(chosen != nullptr ? chosen : "", error.what()));
    if (fix.empty()) throw;
    throw Error(error.kind(), error.what() + ("\n  fix: " + fix));
  }
}

}  // namespace cubist::command
