# The tests of a build for Arm, under qemu: those of the cpu device, and a sample of vulkan's.

# Like Graviton 3, it has dot products for bytes and BF16, and arithmetic on F16.
set(newer_processor QEMU_CPU=max,sve=off,sme=off,pauth=off)
# That of a Raspberry Pi 4 has none of them.
set(older_processor QEMU_CPU=cortex-a72)
set(no_vulkan VK_ICD_FILENAMES=/dev/null)

foreach(program conformance cpu fuzz kernels library math recording recording-optimised runtime tiles)
  set_property(TEST ${program} APPEND PROPERTY ENVIRONMENT ${newer_processor} ${no_vulkan}
               GTEST_FILTER=-check/*:cuda/*:hip/*:vulkan/*:webgpu/*)
endforeach()
# Compiling is some 25 times slower here, so the fuzzer takes a sample, and waits longer
# before it calls a kernel hung.
set_property(TEST fuzz APPEND PROPERTY ENVIRONMENT CUBIST_FUZZ_KERNELS=60 CUBIST_FUZZ_TILE_PROGRAMS=15
             CUBIST_FUZZ_SECONDS=3000 GTEST_FILTER=cpu/*)

function(cubist_emulated_test name program filter)
  add_test(NAME ${name} COMMAND test-${program} --gtest_filter=${filter}
           --gtest_output=xml:${PROJECT_BINARY_DIR}/results/test-${name}.xml)
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${ARGN})
endfunction()

cubist_emulated_test(fuzz-cortex-a72 fuzz cpu/*.AgreeWith* ${older_processor} ${no_vulkan}
                     CUBIST_FUZZ_SEED=400 CUBIST_FUZZ_KERNELS=15 CUBIST_FUZZ_TILE_PROGRAMS=6)
cubist_emulated_test(conformance-vulkan conformance vulkan*/Examples.* ${older_processor}
  VK_ICD_FILENAMES=${CMAKE_SYSROOT}/usr/share/vulkan/icd.d/lvp_icd.aarch64.json
  CUBIST_DRIVER_BEHAVIOUR=long_loops CUBIST_TEST_REQUIRE=vulkan)
