# GPUs that CI does not have, through their real compilers.
add_executable(main-kernels main_kernels.cpp)
target_link_libraries(main-kernels PRIVATE cubist::cubist)
target_compile_options(main-kernels PRIVATE -O0)

# The script itself looks for the compilers, which may be installed after CMake has run.
function(cubist_hardware_test name script)
  add_test(NAME hardware-${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(hardware-${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

cubist_hardware_test(nvidia test_ptxas.py $<TARGET_FILE:main-kernels> $<TARGET_FILE:cubist_test_cuda>
                     ${compilers}/ptxas/ptxas ${compilers}/ptxas-old/ptxas)
foreach(chip polaris10 navi31)
  cubist_hardware_test(${chip} test_radv.py ${compilers}/radv ${chip} $<TARGET_FILE:main-kernels>
                       $<TARGET_FILE:test-conformance>)
endforeach()
# Without HIP's headers there is no stand-in, which the test `hip` reports.
if(TARGET cubist_test_hip)
  cubist_hardware_test(amd test_amdgpu.py $<TARGET_FILE:main-kernels> $<TARGET_FILE:cubist_test_hip>)
endif()
