# The generator in wgsl/ needs no package, and is built with the compiler.
cubist_optional_backend(webgpu NEEDS webgpu.h wgpu.h)
set_source_files_properties(driver.cpp PROPERTIES COMPILE_DEFINITIONS
                            CUBIST_LIBRARY_FOLDER="${CUBIST_DEPENDENCIES}/lib")
