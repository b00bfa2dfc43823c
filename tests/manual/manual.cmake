# The blocks of README.md and docs/, from the pages' own text. docs/development.md has the rules.
find_package(Python3 REQUIRED)

set(manual ${PROJECT_BINARY_DIR}/manual)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages}
             ${PROJECT_SOURCE_DIR}/README.md manual/extract.py manual/pages.py)
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/extract.py
                ${manual}/blocks COMMAND_ERROR_IS_FATAL ANY)

cubist_test_program(manual Eigen3::Eigen)
foreach(program manual async collectives graphics)
  if(TARGET test-${program})
    target_include_directories(test-${program} PRIVATE ${manual})
  endif()
endforeach()

# Without the tests' precompiled header, which would hide a missing #include.
add_custom_target(manual-programs)
file(GLOB programs RELATIVE ${manual}/blocks ${manual}/blocks/*/*.cpp)
foreach(source ${programs})
  cmake_path(GET source PARENT_PATH page)
  cmake_path(GET source STEM name)
  set(program manual-${page}-${name})
  add_executable(${program} ${manual}/blocks/${source})
  target_link_libraries(${program} PRIVATE cubist::cubist)
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${manual}/programs/${page})
  add_dependencies(manual-programs ${program})
endforeach()

add_executable(manual-targets manual/targets/main.cpp ../tools/cubist/capabilities.cpp)
target_include_directories(manual-targets PRIVATE ../tools/cubist)
target_link_libraries(manual-targets PRIVATE cubist::cubist nlohmann_json::nlohmann_json)
target_compile_options(manual-targets PRIVATE -O0)
set_target_properties(manual-targets PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${manual})

set(python Python3::Interpreter -B ${CMAKE_CURRENT_LIST_DIR})
add_test(NAME manual-pages COMMAND ${python}/test_pages.py)
add_test(NAME manual-programs COMMAND ${python}/test_programs.py)
set_property(TEST manual-programs PROPERTY ENVIRONMENT CUBIST_BUILD=${PROJECT_BINARY_DIR})
add_test(NAME manual-features COMMAND ${python}/test_features.py $<TARGET_FILE:manual-targets>)
set_tests_properties(manual-features PROPERTIES SKIP_RETURN_CODE 77)
if(COMMAND cubist_use_driver)
  cubist_use_driver(manual mesa-26 8)
  cubist_use_driver(manual-features mesa-26 8)
else()  # two of the page's columns describe that driver
  set_tests_properties(manual-features PROPERTIES DISABLED ON)
endif()
