# Custom commands, because enabling the CUDA language would slow every first configuration.
foreach(name toolkit cub_peers)
  add_custom_command(
    OUTPUT ${name}.o DEPENDS ${name}.cu ${name}.hpp
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O3 -arch=sm_90 -Xcompiler=-fPIC
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu -o ${name}.o)
endforeach()
add_library(cubist_bench_toolkit STATIC ${CMAKE_CURRENT_BINARY_DIR}/toolkit.o)
set_target_properties(cubist_bench_toolkit PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(cubist_bench_toolkit INTERFACE CUDA::cudart_static CUDA::cuda_driver
                      CUDA::nvrtc CUDA::cublasLt)

# Each file is a plug-in with only the libraries that it uses, so a missing one costs few rows.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(plugin bench-cuda-${name})
  add_library(${plugin} MODULE ${source})
  target_include_directories(${plugin} PRIVATE ..)
  target_link_libraries(${plugin} PRIVATE cubist-bench cubist::cubist cubist_bench_toolkit)
  target_link_options(${plugin} PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
  # The path leaves out the toolkit's stub of the driver.
  set_target_properties(${plugin} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/bench/cuda
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR};/usr/local/cuda/lib64")
  add_dependencies(benchmarks ${plugin})
endforeach()
target_sources(bench-cuda-library PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cub_peers.o)

set(twins ${PROJECT_BINARY_DIR}/lib/bench/cuda-twins.fatbin)
add_custom_command(
  OUTPUT ${twins} DEPENDS ../everyday/twins.cu
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O3 -arch=sm_90 -fatbin
          ${CMAKE_CURRENT_SOURCE_DIR}/../everyday/twins.cu -o ${twins})
target_sources(bench-cuda-everyday PRIVATE ${twins})
target_link_libraries(bench-cuda-everyday PRIVATE TBB::tbb)
