cubist_optional_backend(webgpu NEEDS webgpu.h wgpu.h)
