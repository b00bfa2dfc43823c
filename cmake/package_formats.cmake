# Read by cpack once for each format.

list(REMOVE_ITEM CPACK_COMPONENTS_ALL python)  # that is the wheel

if(CPACK_GENERATOR STREQUAL DEB)
  # One package for each component. They depend on what the tarball bundles.
  list(REMOVE_ITEM CPACK_COMPONENTS_ALL bundled)
else()
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
