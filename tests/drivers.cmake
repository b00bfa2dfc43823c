# The makers' tools that judge the tests' kernels, and which software Vulkan driver each test program
# runs on, for both the vulkan and webgpu devices.

# Settings for every test, which ctest reads before it starts any.
set(settings ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake)
cmake_path(GET CUBIST_DEPENDENCIES PARENT_PATH compilers)
file(WRITE ${settings} "set(ENV{PATH} \"${compilers}/ptxas:\$ENV{PATH}\")\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${settings})

# Takes tests out of a program's own entry. Of two settings of a variable, the later one counts.
function(cubist_leave_out program)
  set_property(GLOBAL APPEND PROPERTY left_out_of_${program} ${ARGN})
  get_property(all GLOBAL PROPERTY left_out_of_${program})
  list(JOIN all ":" filter)
  set_property(TEST ${program} APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-${filter})
endfunction()

set(amd_chips gfx942,gfx1100,gfx1201)

# The TESTS leave a program's own entry, for entries that also give each of their kernels to ptxas.
# They are divided among the SYSTEMS, each of which is ASSEMBLER:TARGET:GPU. With AMDGPU, every
# entry compiles its kernels for all of AMD's chips too.
function(cubist_ptx_test program)
  cmake_parse_arguments(ptx AMDGPU "" "TESTS;SYSTEMS" ${ARGN})
  list(JOIN ptx_TESTS ":" filter)
  list(LENGTH ptx_SYSTEMS shards)
  foreach(system IN LISTS ptx_SYSTEMS)
    list(FIND ptx_SYSTEMS ${system} shard)
    string(REPLACE ":" ";" system ${system})
    list(POP_FRONT system assembler target gpu)
    set(name ${program}-ptx-${gpu})
    if(ptx_AMDGPU)
      string(APPEND name -amdgpu)
      string(APPEND target ,${amd_chips})
    endif()
    add_test(NAME ${name}
             COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/export/test_ptx.py
                     ${compilers}/${assembler}/ptxas ${target} ${gpu}
                     $<TARGET_FILE:test-${program}> --gtest_filter=${filter}
                     --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${name}.xml)
    set_property(TEST ${name} PROPERTY ENVIRONMENT GTEST_TOTAL_SHARDS=${shards}
                 GTEST_SHARD_INDEX=${shard})
  endforeach()
  cubist_leave_out(${program} vulkan* ${ptx_TESTS})
endfunction()
set(hopper ptxas:sm_90:sm_90)
# A dump costs least on check, which skips the tests that are named for cpu.
cubist_ptx_test(conformance AMDGPU
                TESTS check/* cpu/WideIndex.* cpu/Print.AFullLog* cpu/Assertions.AreLeftTo*
                SYSTEMS ptxas:sm_70:sm_70 ptxas:sm_75:sm_75 ptxas-old:sm_80:sm_80 ptxas:sm_89:sm_89
                        ${hopper} ptxas:sm_90:sm_120)
cubist_ptx_test(async TESTS check/* SYSTEMS ${hopper})
cubist_ptx_test(fuzz AMDGPU TESTS cpu/* SYSTEMS ${hopper})

# Compiles the kernels of some tests for AMD's chips alone.
function(cubist_amdgpu_test name program filter)
  add_test(NAME ${name}
           COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/export/test_code_objects.py ${amd_chips}
                   $<TARGET_FILE:test-${program}> --gtest_filter=${filter}
                   --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${name}.xml)
endfunction()
# On check, these take the tilings of a GPU.
cubist_amdgpu_test(fuzz-amdgpu-tiles fuzz check/RandomTilePrograms.*)
cubist_leave_out(fuzz check/RandomTilePrograms.*)
# Their cubes are one plane, which for gfx942 must have 64 units.
cubist_amdgpu_test(conformance-amdgpu-planes-64 conformance
                   check/PlaneMatrices.*:cpu/PlaneMatrices.ReadZeros*-*.MultiplyAtEveryPlaneSize)
set_property(TEST conformance-amdgpu-planes-64 PROPERTY ENVIRONMENT CUBIST_PLANE_SIZE=64)

if(NOT EXISTS ${CUBIST_DEPENDENCIES}/validation)
  return()
endif()
set(manifests ${CUBIST_DEPENDENCIES}/share/vulkan)
set(mesa-26 ${manifests}/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)
set(mesa-22 /usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)

# Cubist refuses Debian 12's lavapipe, so a test that names no driver gets this one too.
file(APPEND ${settings} "set(ENV{VK_ADD_DRIVER_FILES} ${mesa-26})\n")

function(cubist_use_driver test driver plane_size)
  math(EXPR vector_bits "32 * ${plane_size}")
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT VK_ICD_FILENAMES=${${driver}}
               LP_NATIVE_VECTOR_WIDTH=${vector_bits} CUBIST_TEST_PLANE_SIZE=${plane_size})
  # No test that runs on it has a loop long enough to be cut short.
  if(driver STREQUAL "mesa-22")
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT CUBIST_DRIVER_BEHAVIOUR=long_loops)
  endif()
endfunction()

function(cubist_use_validation test)
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT VK_LAYER_PATH=${manifests}/explicit_layer.d
               VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
  set_tests_properties(${test} PROPERTIES FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)"
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CUBIST_DEPENDENCIES}/validation)
endfunction()

# wgpu's SPIR-V gives relaxed atomics a storage class, and workgroup arrays a stride.
set(wgpu_faults VK_LAYER_MESSAGE_ID_FILTER=VUID-StandaloneSpirv-MemorySemantics-10871,VUID-StandaloneSpirv-None-10684)

# Some of a program's tests on one device, under the validation layers and with each module of
# vulkan's given to spirv-val.
function(cubist_shader_test program device driver plane_size)
  cmake_parse_arguments(run "" "" "TESTS;EXCEPT;ENVIRONMENT" ${ARGN})
  set(name ${program}-${device}-${driver}-planes-${plane_size})
  list(TRANSFORM run_TESTS PREPEND ${device}*/)
  list(TRANSFORM run_EXCEPT PREPEND */)
  list(JOIN run_TESTS ":" wanted)
  list(JOIN run_EXCEPT ":" unwanted)
  set(command $<TARGET_FILE:test-${program}> --gtest_filter=${wanted}-${unwanted}
      --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${name}.xml)
  if(device STREQUAL vulkan)
    list(PREPEND command ${PROJECT_SOURCE_DIR}/scripts/validate_spirv.sh
         ${CUBIST_DEPENDENCIES}/bin/spirv-val)
  else()
    list(APPEND run_ENVIRONMENT ${wgpu_faults})
  endif()
  add_test(NAME ${name} COMMAND ${command})
  cubist_use_driver(${name} ${driver} ${plane_size})
  cubist_use_validation(${name})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${run_ENVIRONMENT})
endfunction()

foreach(program async conformance fuzz math kernels)
  cubist_use_driver(${program} mesa-26 8)
  set_property(TEST ${program} APPEND PROPERTY ENVIRONMENT ${wgpu_faults})
  cubist_shader_test(${program} vulkan mesa-26 8 TESTS * ENVIRONMENT CUBIST_FUZZ_KERNELS=60)
  cubist_leave_out(${program} vulkan*)
endforeach()
# lavapipe compiles slowly, and the kernels that other drivers miscompiled run on vulkan.
cubist_leave_out(fuzz webgpu*)
cubist_shader_test(fuzz webgpu mesa-26 8 TESTS *.AgreeWith* ENVIRONMENT CUBIST_FUZZ_KERNELS=60)
foreach(program async conformance fuzz math)
  cubist_use_validation(${program})
endforeach()
cubist_use_driver(library mesa-26 8)
# lavapipe serves both backends, so the families that it compiles slowly take one each.
cubist_leave_out(library webgpu*/Attention* vulkan*/Convolution* vulkan*/QuantizedMatmul*)
cubist_use_driver(services mesa-26 8)
cubist_use_driver(export mesa-26 8)
# Only the older driver has few enough bindings to run out of.
cubist_use_driver(webgpu mesa-22 8)
cubist_use_validation(webgpu)
set_property(TEST webgpu APPEND PROPERTY ENVIRONMENT ${wgpu_faults})
if(TARGET test-collectives)
  cubist_use_driver(collectives mesa-26 8)
  cubist_use_driver(collectives-four-ranks mesa-26 8)
endif()
if(TARGET photo)
  cubist_use_driver(photo mesa-26 8)
endif()

# The other drivers run a part of each program.
function(cubist_shader_sample device driver plane_size)
  cmake_parse_arguments(sample "" "" "CONFORMANCE;MATH;EXCEPT;ENVIRONMENT" ${ARGN})
  set(on ${device} ${driver} ${plane_size} EXCEPT ${sample_EXCEPT}
      ENVIRONMENT CUBIST_FUZZ_KERNELS=12 ${sample_ENVIRONMENT})
  cubist_shader_test(conformance ${on} TESTS ${sample_CONFORMANCE})
  cubist_shader_test(math ${on} TESTS ${sample_MATH})
  cubist_shader_test(fuzz ${on} TESTS *.AgreeWithCheck)
endfunction()

set(planes Planes.* Barriers.* Examples.*)
set(quick_math Accuracy.WholeResultsAreExact Conversions.*NarrowFloat* Conversions.Nan* Integers.*)

# With 8 and 16 bits packed into words.
set(narrow shaderInt8,shaderInt16,storageBuffer8BitAccess,storageBuffer16BitAccess)
cubist_shader_sample(vulkan mesa-26 4 MATH ${quick_math}
  CONFORMANCE ${planes} AssemblerFaults.* BitCasts.* Bounds.* ConstantTables.* Reinterpreting.*
              SharedMemory.* Shortcuts.* Subbuffers.*
  ENVIRONMENT CUBIST_FUZZ_SEED=1000 CUBIST_VULKAN_WITHOUT=${narrow})
cubist_shader_sample(webgpu mesa-26 4 CONFORMANCE Planes.* MATH ${quick_math}
  ENVIRONMENT CUBIST_FUZZ_SEED=1000)

# At this width the devices have no 64-bit types, on which Mesa's compiler would crash.
cubist_shader_sample(vulkan mesa-26 16 CONFORMANCE ${planes} Print.* IndexProducts.*
  MATH ${quick_math}
  ENVIRONMENT CUBIST_FUZZ_SEED=2000 CUBIST_VULKAN_WITHOUT=shaderInt64)
cubist_shader_sample(webgpu mesa-26 16 CONFORMANCE Planes.* MATH Conversions.Nan* FastMath.Appro*
  EXCEPT Planes.EveryTypeAndVectors ENVIRONMENT CUBIST_FUZZ_SEED=4294967296)

# It has no maintenance9, no aliased shared memory, no maximal reconvergence and no fused fma.
# The last two exceptions meet its bugs in loops, for which users see it as absent.
cubist_shader_sample(vulkan mesa-22 8 CONFORMANCE * MATH ${quick_math} Accuracy.EveryFunction*
  EXCEPT ControlFlowFuzz.* Operations.*Constant* Operations.OnWideVectors LongKernels.*
         Calls.OnDoubles
         Parameters.VectorsOfAnyLength FloatRules.FunctionsOfOtherTypes*
         EndlessLoops.MayChangeTheirExitsIndirectly UniformLoad.OfAnAtomicMayEndALoopWithBarriers
  ENVIRONMENT CUBIST_FUZZ_SEED=3000)
cubist_shader_sample(webgpu mesa-22 8 CONFORMANCE Examples.* FloatRules.* Shortcuts.*
  KnownFaults.AnIntegerWidened* MATH ${quick_math} EXCEPT FloatRules.FunctionsOfOtherTypes*
  ENVIRONMENT CUBIST_FUZZ_SEED=3010)  # whose kernels fit its 32 bindings

# The runtime's tests, with the validation layers' checks of synchronisation.
cubist_use_driver(runtime mesa-26 8)
cubist_shader_test(runtime vulkan mesa-26 8 TESTS * ENVIRONMENT VK_LAYER_VALIDATE_SYNC=1
                   EXCEPT *.BetweenAnyTwoDevices)  # which opens webgpu

add_subdirectory(driver_faults/layer)
add_subdirectory(driver_faults/cuda)
cubist_test_program(driver_faults cubist_test_layer)
add_dependencies(test-driver_faults cubist_test_cuda)
cubist_use_driver(driver_faults mesa-26 8)
set_property(TEST driver_faults APPEND PROPERTY ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_CUBIST_test
             VK_LAYER_PATH=${CMAKE_CURRENT_BINARY_DIR}/driver_faults/layer/manifest
             CUBIST_TEST_MESA_22=${mesa-22})
set_tests_properties(driver_faults PROPERTIES FAIL_REGULAR_EXPRESSION "SKIPPED")

function(cubist_least_limits_test name)
  add_test(NAME ${name}-least-limits COMMAND ${ARGN})
  cubist_use_driver(${name}-least-limits mesa-26 8)
  set_property(TEST ${name}-least-limits APPEND PROPERTY ENVIRONMENT
               VK_LAYER_PATH=${CMAKE_CURRENT_BINARY_DIR}/driver_faults/layer/manifest
               VK_INSTANCE_LAYERS=VK_LAYER_CUBIST_test CUBIST_TEST_LEAST_LIMITS=1
               CUBIST_VULKAN_WITHOUT=shaderSharedInt64Atomics)
endfunction()
foreach(program kernels library)
  cubist_least_limits_test(${program} test-${program} --gtest_filter=vulkan*
    --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${program}-least-limits.xml)
endforeach()
if(TARGET cubist_command)
  cubist_least_limits_test(selftest cubist_command selftest vulkan)
endif()

add_subdirectory(hardware)

cubist_test_program(graphics ${CMAKE_DL_LIBS})
cubist_find_headers(folders missing vulkan/vulkan_core.h)
target_include_directories(test-graphics SYSTEM PRIVATE ${folders})
target_compile_options(test-graphics PRIVATE -Wno-missing-field-initializers)
cubist_use_driver(graphics mesa-26 8)
cubist_use_validation(graphics)
set_property(TEST graphics APPEND PROPERTY ENVIRONMENT VK_LAYER_VALIDATE_SYNC=1)
