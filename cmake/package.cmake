# The binary packages that `cpack` makes of the components in install.cmake.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The Cubist project")
set(CPACK_PACKAGE_VENDOR "The Cubist project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME cubist-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_formats.cmake)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(CPACK_DEBIAN_CORE_PACKAGE_NAME cubist)
set(CPACK_DEBIAN_CORE_DESCRIPTION "The C++20 library, its headers and the cubist command.")
# The disk cache's SQL is newer than the functions that it calls.
set(CPACK_DEBIAN_CORE_PACKAGE_DEPENDS "libsqlite3-0 (>= 3.35)")
# Drivers are opened at run time, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_CORE_PACKAGE_RECOMMENDS libvulkan1)
set(CPACK_DEBIAN_CORE_PACKAGE_SUGGESTS "libcuda1, cubist-collectives")
# Open MPI starts one of its programs even for a single process.
set(CPACK_DEBIAN_COLLECTIVES_PACKAGE_DEPENDS "cubist (= ${PROJECT_VERSION}), openmpi-bin")
set(CPACK_DEBIAN_COLLECTIVES_DESCRIPTION "Cubist's operations across processes, on MPI and NCCL.")

include(CPack)
