# Each folder here is one program of the same name, built from its sources. Run with no arguments,
# it is a test. A folder's own CMakeLists.txt may add to the target.

file(GLOB mains CONFIGURE_DEPENDS */*.cpp)
list(TRANSFORM mains REPLACE ".*/([^/]+)/[^/]+$" "\\1" OUTPUT_VARIABLE examples)
list(REMOVE_DUPLICATES examples)
if(NOT TARGET cubist::collectives)
  list(REMOVE_ITEM examples collectives)
endif()

# This one is a library, which Python loads.
list(REMOVE_ITEM examples pytorch)
add_subdirectory(pytorch)

foreach(example IN LISTS examples)
  file(GLOB sources CONFIGURE_DEPENDS ${example}/*.cpp)
  add_executable(${example} ${sources})
  target_link_libraries(${example} PRIVATE cubist::cubist)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${example}/CMakeLists.txt)
    add_subdirectory(${example})
  endif()
  add_test(NAME example-${example} COMMAND ${example})
  set_property(TEST example-${example} APPEND PROPERTY ENVIRONMENT CUBIST_CACHE=off)
endforeach()
