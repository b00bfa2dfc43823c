# The generator in wgsl/ needs no package, and is built with the compiler.
cubist_optional_backend(webgpu NEEDS webgpu.h wgpu.h)
