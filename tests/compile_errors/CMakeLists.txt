# What each supported compiler must refuse, and what it must build and run.

find_program(CUBIST_GXX g++ REQUIRED)
find_program(CUBIST_CLANGXX clang++-22 REQUIRED)

set(rejected ${CMAKE_CURRENT_SOURCE_DIR}/rejected.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${rejected})
file(STRINGS ${rejected} cases REGEX "^#ifdef ")

function(cubist_test_compiler name compiler precompiled_suffix)
  set(compile ${compiler} -std=c++20 -Wall -Wextra -I${PROJECT_SOURCE_DIR}/include)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})

  # Both compilers look for a precompiled header beside the one that -include names.
  file(CONFIGURE OUTPUT ${folder}/prelude.hpp CONTENT "#include <cubist/cubist.hpp>\n")
  add_test(NAME ${name}/precompiles
           COMMAND ${compile} -x c++-header ${folder}/prelude.hpp
                   -o ${folder}/prelude.hpp.${precompiled_suffix})
  set_tests_properties(${name}/precompiles PROPERTIES FIXTURES_SETUP ${name}_header)
  set(check ${compile} -fsyntax-only -include ${folder}/prelude.hpp ${rejected})

  add_test(NAME ${name}/accepts_no_mistake COMMAND ${check} -Werror)
  set_tests_properties(${name}/accepts_no_mistake PROPERTIES FIXTURES_REQUIRED ${name}_header)
  foreach(case IN LISTS cases)
    string(REGEX MATCH "^#ifdef ([A-Z_]+) +// (.*)" case "${case}")
    add_test(NAME ${name}/rejects/${CMAKE_MATCH_1} COMMAND ${check} -D${CMAKE_MATCH_1})
    set_tests_properties(${name}/rejects/${CMAKE_MATCH_1} PROPERTIES
                         PASS_REGULAR_EXPRESSION "error: .*${CMAKE_MATCH_2}"
                         ENVIRONMENT LC_ALL=C FIXTURES_REQUIRED ${name}_header)
  endforeach()

  add_test(NAME ${name}/builds
           COMMAND ${compile} -Werror -O2 ${CMAKE_CURRENT_SOURCE_DIR}/accepted.cpp
                   $<TARGET_FILE:cubist> -Wl,-rpath,$<TARGET_FILE_DIR:cubist> -o ${folder}/accepted)
  add_test(NAME ${name}/runs COMMAND ${folder}/accepted)
  set_tests_properties(${name}/builds PROPERTIES FIXTURES_SETUP ${name}_program)
  set_tests_properties(${name}/runs PROPERTIES FIXTURES_REQUIRED ${name}_program)
  # Code made for size passes arguments in the ways that compilers disagree on.
  add_test(NAME ${name}/builds-for-size
           COMMAND ${compile} -Os ${PROJECT_SOURCE_DIR}/bench/inputs/ten_kernels.cpp
                   $<TARGET_FILE:cubist> -Wl,-rpath,$<TARGET_FILE_DIR:cubist> -o ${folder}/small)
  add_test(NAME ${name}/runs-for-size COMMAND ${folder}/small)
  set_tests_properties(${name}/builds-for-size PROPERTIES FIXTURES_SETUP ${name}_small)
  set_tests_properties(${name}/runs-for-size PROPERTIES FIXTURES_REQUIRED ${name}_small)
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)  # the library then links only with its own compiler's runtime
    set_tests_properties(${name}/builds ${name}/runs ${name}/builds-for-size ${name}/runs-for-size
                         PROPERTIES DISABLED ON)
  endif()
endfunction()

cubist_test_compiler(gcc ${CUBIST_GXX} gch)
cubist_test_compiler(clang ${CUBIST_CLANGXX} pch)
