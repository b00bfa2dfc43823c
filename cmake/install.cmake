# What `cmake --install` puts in a prefix. No file names the prefix, so it can be moved.
# The components: `core`; `collectives`, where MPI was found; and `bundled`, only for the tarball.
# python/CMakeLists.txt adds `python`, for the wheel.

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cubist)
set(pkg_config_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(private_folder ${CMAKE_INSTALL_LIBDIR}/cubist)
set(documents_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/cubist)
set(licenses_folder ${documents_folder}/licenses)

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR})

add_custom_target(cubist_installed)  # builds all that is installed, and no more

# A library, with its imported target and its pkg-config file.
function(cubist_install_library library component name description)
  set(requires ${ARGN})
  add_dependencies(cubist_installed ${library})
  install(TARGETS ${library} EXPORT ${library} COMPONENT ${component})
  install(EXPORT ${library} NAMESPACE cubist:: FILE ${component}-targets.cmake
          DESTINATION ${package_folder} COMPONENT ${component})
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${pkg_config_folder}
          COMPONENT ${component})
endfunction()

# A copy of another project's library, under the name by which it is loaded.
function(cubist_install_private library name)
  file(REAL_PATH ${library} file)
  install(FILES ${file} DESTINATION ${private_folder} RENAME ${name} ${ARGN})
endfunction()

cubist_install_library(cubist core cubist "${PROJECT_DESCRIPTION}")
install(DIRECTORY include/cubist TYPE INCLUDE PATTERN collectives.hpp EXCLUDE)
write_basic_package_version_file(cubist-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/cubist-config.cmake ${PROJECT_BINARY_DIR}/cubist-config-version.cmake
        cmake/kernel_lint.cmake cmake/kernel_lint.query DESTINATION ${package_folder})
if(CUBIST_WGPU_LIBRARY)
  cubist_install_private(${CUBIST_WGPU_LIBRARY} libwgpu_native.so)
endif()

if(TARGET cubist_command)
  set_target_properties(cubist_command PROPERTIES INSTALL_RPATH $ORIGIN/${libraries_from_programs})
  add_dependencies(cubist_installed cubist_command)
  install(TARGETS cubist_command)
  cubist_install_terms(${licenses_folder} libcli11-dev cli11)
  cubist_install_terms(${licenses_folder} nlohmann-json3-dev nlohmann-json)
endif()

if(TARGET cubist_collectives)
  cubist_install_library(cubist_collectives collectives cubist-collectives
                         "Operations across processes, for Cubist" "cubist = ${PROJECT_VERSION}")
  install(FILES include/cubist/collectives.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cubist
          COMPONENT collectives)
endif()

install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE NOTICE README.md
        DESTINATION ${documents_folder})
install(DIRECTORY docs DESTINATION ${documents_folder})
cubist_install_licenses(${licenses_folder})

# Not every system has these two, and one who unpacks the tarball may be unable to install them.
find_package(SQLite3 REQUIRED)
find_package(TBB REQUIRED)
get_target_property(tbb_library TBB::tbb LOCATION)
cubist_install_private(${tbb_library} libtbb.so.12 COMPONENT bundled EXCLUDE_FROM_ALL)
cubist_install_private(${SQLite3_LIBRARY} libsqlite3.so.0 COMPONENT bundled EXCLUDE_FROM_ALL)
cubist_install_terms(${licenses_folder} libsqlite3-0 sqlite COMPONENT bundled EXCLUDE_FROM_ALL)
