# cubist_lint_kernels(TARGET) checks the target's C++ sources, before each build of them, for the
# breaches of the recording contract that show only in the source. It needs clang-query.

if(CMAKE_SCRIPT_MODE_FILE)
  file(STRINGS "${FLAGS}" flags)
  execute_process(COMMAND "${QUERY}" -f "${CMAKE_CURRENT_LIST_DIR}/kernel_lint.query" "${SOURCE}"
                          -- ${flags} "-Wp,-dependency-file,${STAMP}.d,-MT,${STAMP}"
                  OUTPUT_VARIABLE found ERROR_VARIABLE complaints RESULT_VARIABLE status)
  if(NOT status EQUAL 0 OR complaints MATCHES "error: ")
    message(FATAL_ERROR "clang-query cannot read ${SOURCE}:\n${complaints}${found}")
  endif()
  # A match is a note with the binding's name, and then the line of source.
  set(faults "")
  while(found MATCHES "([^\n]*): note: \"(this [^\n]*)\" binds here\n([^\n]*)\n(.*)")
    set(fault "${CMAKE_MATCH_1}: error: ${CMAKE_MATCH_2}\n")
    set(line "${CMAKE_MATCH_3}")
    set(found "${CMAKE_MATCH_4}")
    string(FIND "${faults}" "${fault}" earlier)  # a template matches once for each instance
    if(earlier EQUAL -1 AND NOT line MATCHES "NOLINT\\(cubist\\)")
      string(APPEND faults "${fault}${line}\n")
    endif()
  endwhile()
  if(NOT faults STREQUAL "")
    message(NOTICE "${faults}")
    message(FATAL_ERROR "A kernel breaks the recording contract.")
  endif()
  file(TOUCH "${STAMP}")
  return()
endif()

function(cubist_lint_kernels target)
  find_program(CUBIST_CLANG_QUERY NAMES clang-query-22 clang-query)
  if(NOT CUBIST_CLANG_QUERY)
    message(FATAL_ERROR "cubist_lint_kernels needs clang-query: install clang-tools-22, or set "
                        "CUBIST_CLANG_QUERY to the program.")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-kernel-lint")
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  file(GENERATE OUTPUT "${folder}/flags-$<CONFIG>.txt" CONTENT
       "-std=gnu++20\n-w\n$<$<BOOL:${includes}>:-I$<JOIN:${includes},\n-I>\n>\
$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},\n-D>\n>"
       CONDITION $<COMPILE_LANGUAGE:CXX>)

  get_target_property(sources ${target} SOURCES)
  get_target_property(source_folder ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "[.](cpp|cc|cxx|C)$")
  set(stamps "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${source_folder}")
    string(MD5 name "${source}")
    add_custom_command(OUTPUT "${folder}/${name}" DEPFILE "${folder}/${name}.d"
      COMMAND "${CMAKE_COMMAND}" "-DQUERY=${CUBIST_CLANG_QUERY}" "-DSOURCE=${source}"
              "-DFLAGS=${folder}/flags-$<CONFIG>.txt" "-DSTAMP=${folder}/${name}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS "${source}" COMMENT "Checking the kernels in ${source}" VERBATIM)
    list(APPEND stamps "${folder}/${name}")
  endforeach()
  add_custom_target(${target}-kernel-lint DEPENDS ${stamps})
  add_dependencies(${target} ${target}-kernel-lint)
endfunction()
