# find_package(cubist) gives cubist::cubist, and cubist::collectives if that component is installed.

include("${CMAKE_CURRENT_LIST_DIR}/core-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/collectives-targets.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/kernel_lint.cmake")

foreach(cubist_component IN LISTS cubist_FIND_COMPONENTS)
  if(TARGET cubist::${cubist_component})
    set(cubist_${cubist_component}_FOUND TRUE)
  else()
    set(cubist_${cubist_component}_FOUND FALSE)
    if(cubist_FIND_REQUIRED_${cubist_component})
      set(cubist_FOUND FALSE)
      set(cubist_NOT_FOUND_MESSAGE "This Cubist has no component ${cubist_component}. The only \
optional one is collectives, which is built where MPI is found.")
    endif()
  endif()
endforeach()
