find_package(Python3 REQUIRED)

function(cubist_browser_test name script)
  add_test(NAME browser-${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(browser-${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

cubist_browser_test(wgsl test_wgsl.py $<TARGET_FILE:test-conformance>)
cubist_browser_test(fuzz test_wgsl.py $<TARGET_FILE:test-fuzz> --gtest_filter=cpu/*.AgreeWith*)
# These seeds give kernels without 64-bit types.
set_tests_properties(browser-fuzz PROPERTIES ENVIRONMENT
                     "CUBIST_FUZZ_SEED=4294967296;CUBIST_FUZZ_KERNELS=100")
if(TARGET web)
  cubist_browser_test(page test_page.py $<TARGET_FILE:web> $<TARGET_FILE:photo>)
endif()
