# The disk cache is tested between processes: this one, and the same after an edit to a helper.
function(cubist_cache_probe name factor)
  add_executable(${name} probe/main.cpp)
  target_link_libraries(${name} PRIVATE cubist::cubist)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE FACTOR=${factor})
  add_dependencies(test-services ${name})
endfunction()
cubist_cache_probe(cache-probe 2)
cubist_cache_probe(cache-probe-edited 3)

add_executable(process-probe process_probe/main.cpp)
target_link_libraries(process-probe PRIVATE cubist::cubist)
target_compile_options(process-probe PRIVATE -O0)
add_dependencies(test-services process-probe)

configure_file(format-1.sqlite ${PROJECT_BINARY_DIR}/share/tests/format-1.sqlite COPYONLY)
