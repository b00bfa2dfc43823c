# The headers, the library, and a package for find_package(cubist).

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cubist)

install(TARGETS cubist EXPORT cubist)
install(DIRECTORY include/cubist TYPE INCLUDE)
install(EXPORT cubist NAMESPACE cubist:: FILE cubist-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(cubist-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cubist-config-version.cmake DESTINATION ${package_folder})

set(trial ${PROJECT_BINARY_DIR}/package-trial)
add_test(NAME package-install COMMAND ${CMAKE_COMMAND} --install . --prefix ${trial}/prefix)
add_test(NAME package-use COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${PROJECT_SOURCE_DIR}/tests/package ${trial}/user
  --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${trial}/prefix
  --test-command user)
set_tests_properties(package-install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(package-use PROPERTIES FIXTURES_REQUIRED installed
                     ENVIRONMENT CUBIST_CACHE=off)
