find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)

add_library(cubist_bench_data OBJECT data.cpp timing.cpp)
target_include_directories(cubist_bench_data PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cubist_bench_data PUBLIC cubist::cubist TBB::tbb)

file(GLOB sources CONFIGURE_DEPENDS check/*.cpp cpu/*.cpp everyday/*.cpp families/*.cpp
     services/*.cpp shaders/*.cpp)
add_executable(cubist-bench allocations.cpp compile_math.cpp fusion.cpp host.cpp main.cpp models.cpp pool.cpp report.cpp
               tiles.cpp torch_peer.cpp ../examples/fusion/expression.cpp ../examples/fusion/fuse.cpp ${sources})
target_include_directories(cubist-bench PRIVATE ../examples)
target_link_libraries(cubist-bench PRIVATE cubist_bench_data CLI11::CLI11
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_definitions(cubist-bench PRIVATE CUBIST_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
set_target_properties(cubist-bench PROPERTIES ENABLE_EXPORTS ON)
# Nothing in these two is timed, and their libraries are slow to optimise.
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(first-kernel probes/first_kernel.cpp)
target_link_libraries(first-kernel PRIVATE cubist_bench_data)
add_executable(stored-kernel probes/stored_kernel.cpp)
target_link_libraries(stored-kernel PRIVATE cubist_bench_data)
add_executable(math-kernel probes/math_kernel.cpp)
target_link_libraries(math-kernel PRIVATE cubist_bench_data)
add_executable(transformer probes/transformer.cpp)
target_link_libraries(transformer PRIVATE cubist_bench_data)
set_target_properties(first-kernel math-kernel stored-kernel transformer PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/bench)

# Some benchmarks run a compiler. They find its inputs where an unpacked archive has them.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/inputs ${PROJECT_BINARY_DIR}/share/bench SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

add_custom_target(benchmarks)
add_dependencies(benchmarks cubist-bench first-kernel math-kernel stored-kernel transformer)

find_program(CUBIST_ISPC ispc HINTS ${CUBIST_DEPENDENCIES}/../peers/bin)
if(CUBIST_ISPC)
  # It writes an object for each target, and one that chooses among them.
  set(twins twins.o twins_avx2.o twins_avx512skx.o)
  add_custom_command(
    OUTPUT ${twins} DEPENDS everyday/twins.ispc
    COMMAND ${CUBIST_ISPC} -O3 --pic --wno-perf --target=avx2-i32x8,avx512skx-i32x16
            ${CMAKE_CURRENT_SOURCE_DIR}/everyday/twins.ispc -o twins.o)
  add_library(ispc-twins MODULE ${twins})
  set_target_properties(ispc-twins PROPERTIES PREFIX "" LINKER_LANGUAGE CXX
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/bench)
  add_dependencies(benchmarks ispc-twins)
endif()

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND)
  add_subdirectory(cuda)
else()
  message(STATUS "No CUDA toolkit: the benchmarks of the cuda device are left out")
endif()
