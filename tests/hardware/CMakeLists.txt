# GPUs that CI does not have, through their real compilers.
add_executable(main-kernels main_kernels.cpp)
target_link_libraries(main-kernels PRIVATE cubist::cubist)
target_compile_options(main-kernels PRIVATE -O0)

function(cubist_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "Skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endfunction()

set(python python3 -B)
if(EXISTS ${compilers}/ptxas-old/ptxas)
  add_test(NAME hardware-nvidia
           COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_ptxas.py $<TARGET_FILE:main-kernels>
                   $<TARGET_FILE:cubist_test_cuda> ${compilers}/ptxas/ptxas
                   ${compilers}/ptxas-old/ptxas)
else()
  cubist_skipped_test(hardware-nvidia "NVIDIA's assemblers are not installed")
endif()

foreach(chip polaris10 navi31)
  if(EXISTS ${compilers}/radv/installed.txt)
    add_test(NAME hardware-${chip}
             COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_radv.py ${compilers}/radv ${chip}
                     $<TARGET_FILE:main-kernels> $<TARGET_FILE:test-conformance>)
  else()
    cubist_skipped_test(hardware-${chip} "AMD's Vulkan driver is not unpacked")
  endif()
endforeach()
