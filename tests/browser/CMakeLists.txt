find_package(Python3 REQUIRED)

function(cubist_browser_test name)
  add_test(NAME browser-${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py ${ARGN})
  set_tests_properties(browser-${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

cubist_browser_test(wgsl $<TARGET_FILE:test-conformance>)
if(TARGET web)
  cubist_browser_test(page $<TARGET_FILE:web> $<TARGET_FILE:photo>)
endif()
