# Which software Vulkan driver each test program runs on, for both the vulkan and webgpu devices.

if(NOT EXISTS ${CUBIST_DEPENDENCIES}/validation)
  return()
endif()
set(manifests ${CUBIST_DEPENDENCIES}/share/vulkan)
set(mesa-26 ${manifests}/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)
set(mesa-22 /usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)

function(cubist_use_driver test driver plane_size)
  math(EXPR vector_bits "32 * ${plane_size}")
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT VK_ICD_FILENAMES=${${driver}}
               LP_NATIVE_VECTOR_WIDTH=${vector_bits} CUBIST_TEST_PLANE_SIZE=${plane_size})
endfunction()

# Some of a program's tests, under the validation layers and with each module given to spirv-val.
function(cubist_validated_test program driver plane_size)
  set(name ${program}-${driver}-planes-${plane_size})
  list(JOIN ARGN ":" filter)
  string(REPLACE ":-" "-" filter ${filter})
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/validate_spirv.sh
           ${CUBIST_DEPENDENCIES}/bin/spirv-val $<TARGET_FILE:test-${program}>
           --gtest_filter=${filter} --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${name}.xml)
  cubist_use_driver(${name} ${driver} ${plane_size})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT VK_LAYER_PATH=${manifests}/explicit_layer.d
               VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation CUBIST_FUZZ_KERNELS=60)
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)"
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CUBIST_DEPENDENCIES}/validation)
endfunction()

foreach(program conformance fuzz math kernels)
  cubist_use_driver(${program} mesa-26 8)
  set_property(TEST ${program} APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-vulkan*)
  cubist_validated_test(${program} mesa-26 8 vulkan*)
endforeach()
cubist_use_driver(services mesa-26 8)
if(TARGET photo)
  cubist_use_driver(photo mesa-26 8)
endif()

# Without the validation layers, which find fault with the SPIR-V that wgpu makes.
function(cubist_webgpu_test driver plane_size filter)
  set(name webgpu-${driver}-planes-${plane_size})
  add_test(NAME ${name} COMMAND test-conformance --gtest_filter=${filter}
           --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${name}.xml)
  cubist_use_driver(${name} ${driver} ${plane_size})
endfunction()

set(plane_tests vulkan*/Planes.* vulkan*/Barriers.* vulkan*/Examples.*)
cubist_validated_test(conformance mesa-26 4 ${plane_tests})
cubist_webgpu_test(mesa-26 4 webgpu*/Planes.*)
# At this width Mesa's compiler overruns its own stack on the two tests that take every type.
cubist_validated_test(conformance mesa-26 16 ${plane_tests} -*.EveryTypeAndVectors
                      *.GeluTakesItsTypeFromTheBuffers)
cubist_webgpu_test(mesa-26 16 webgpu*/Planes.*-*.EveryTypeAndVectors)
# It has no maintenance9, no aliased shared memory and no maximal reconvergence.
cubist_validated_test(conformance mesa-22 8 vulkan* -*/ControlFlowFuzz.* */Operations.*Constant*
                      */Operations.OnWideVectors */LongKernels.* */Parameters.VectorsOfAnyLength
                      */FloatRules.FunctionsOfOtherTypes*)
cubist_webgpu_test(mesa-22 8 webgpu*/Examples.*:webgpu*/FloatRules.*-*.FunctionsOfOtherTypes*)

# The runtime's tests, with the validation layers' checks of synchronisation.
cubist_use_driver(runtime mesa-26 8)
cubist_validated_test(runtime mesa-26 8 vulkan* -*.BetweenAnyTwoDevices)  # which opens webgpu
set_property(TEST runtime-mesa-26-planes-8 APPEND PROPERTY ENVIRONMENT VK_LAYER_VALIDATE_SYNC=1)

add_subdirectory(driver_faults/layer)
cubist_test_program(driver_faults cubist_test_layer)
cubist_use_driver(driver_faults mesa-26 8)
set_property(TEST driver_faults APPEND PROPERTY ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_CUBIST_test
             VK_LAYER_PATH=${CMAKE_CURRENT_BINARY_DIR}/driver_faults/layer/manifest)
set_tests_properties(driver_faults PROPERTIES FAIL_REGULAR_EXPRESSION "SKIPPED")
