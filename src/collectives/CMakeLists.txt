# A library of its own, so that the core needs no MPI. It sees only the core's public headers.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "No MPI: the collectives are left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cubist_collectives SHARED ${sources})
add_library(cubist::collectives ALIAS cubist_collectives)
target_include_directories(cubist_collectives PRIVATE ..)
target_link_libraries(cubist_collectives PUBLIC cubist PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
set_target_properties(cubist_collectives PROPERTIES EXPORT_NAME collectives INSTALL_RPATH $ORIGIN
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                      VERSION ${PROJECT_VERSION} SOVERSION ${cubist_soversion})

# A test that gives its arguments to mpiexec: local ranks on however few cores, and even as root.
function(cubist_mpi_test name)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${ARGN})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT CUBIST_CACHE=off OMPI_ALLOW_RUN_AS_ROOT=1
               OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
               PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_btl=^tcp)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()
