# The runtime's threading tests under ThreadSanitizer. Only the runtime and the drivers are compiled
# again for it; the compiler's objects are the library's own.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_FLAGS MATCHES "-fsanitize"
   OR CUBIST_vulkan_LACKS OR CUBIST_webgpu_LACKS)
  return()
endif()

set(source ${PROJECT_SOURCE_DIR}/src)
set(drivers "(device|queue|batches|events|recorder|graph|driver|bind_groups)[.]cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source}/*.cpp)
list(FILTER sources INCLUDE REGEX "/src/(base/fork|hal/|runtime/|devices/[a-z]+/${drivers})")
set(replaced "[.]dir[./]+(base/fork|hal/|runtime/|(devices/[a-z]+/)?${drivers})")

add_executable(test-threads-sanitized ${sources})
target_compile_options(test-threads-sanitized PRIVATE -fsanitize=thread -O0 -gline-tables-only
                       -Wno-missing-field-initializers)
target_precompile_headers(test-threads-sanitized PRIVATE ${source}/precompiled/mlir.hpp)
target_include_directories(test-threads-sanitized PRIVATE .)
cubist_link_mlir(test-threads-sanitized)
# In place of its options, which would hide the sanitizer's `malloc` from shared libraries.
set_property(TARGET test-threads-sanitized PROPERTY LINK_OPTIONS -fsanitize=thread
             LINKER:--gc-sections LINKER:--build-id)
target_sources(test-threads-sanitized PRIVATE runtime/threads.cpp
               $<TARGET_OBJECTS:cubist_test_support> $<TARGET_OBJECTS:cubist_no_disk_cache>)
target_link_libraries(test-threads-sanitized PRIVATE GTest::gmock GTest::gtest_main)
# `hip` runs the self-test when it opens, and that calls the library.
target_sources(test-threads-sanitized PRIVATE $<TARGET_OBJECTS:cubist_kernels>)
get_property(parts GLOBAL PROPERTY cubist_parts)
foreach(part IN LISTS parts)
  target_sources(test-threads-sanitized PRIVATE
                 "$<FILTER:$<TARGET_OBJECTS:${part}>,EXCLUDE,${replaced}>")
  target_include_directories(test-threads-sanitized SYSTEM PRIVATE
                             $<TARGET_PROPERTY:${part},INCLUDE_DIRECTORIES>)
  target_compile_definitions(test-threads-sanitized PRIVATE
                             $<TARGET_PROPERTY:${part},COMPILE_DEFINITIONS>)
  get_target_property(libraries ${part} LINK_LIBRARIES)
  if(libraries)
    target_link_libraries(test-threads-sanitized PRIVATE ${libraries})
  endif()
endforeach()
# Beside the library, where it finds wgpu-native; and out of the lint, which has its sources already.
set_target_properties(test-threads-sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_test(NAME threads-sanitized COMMAND test-threads-sanitized)
if(COMMAND cubist_use_driver)
  cubist_use_driver(threads-sanitized mesa-26 8)
endif()
set_property(TEST threads-sanitized APPEND PROPERTY ENVIRONMENT
             "TSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/support/driver_races.txt'")
