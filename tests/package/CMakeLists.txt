# Cubist as a user gets it: the command, the binary packages, the source route and ./dev.
find_package(Python3 REQUIRED)

function(cubist_package_test name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} -v ${ARGN})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT CUBIST_BUILD=${PROJECT_BINARY_DIR}
               CUBIST_VERSION=${PROJECT_VERSION})
endfunction()

if(TARGET cubist_command)
  cubist_package_test(command test_command.py)
endif()
if(TARGET cubist_command AND CUBIST_INSTALL AND CUBIST_STATIC_LLVM AND PROJECT_IS_TOP_LEVEL)
  cubist_package_test(package-tarball test_tarball.py)
  cubist_package_test(package-installed test_installed.py)
  cubist_package_test(package-manual test_manual.py)
  cubist_package_test(package-deb test_deb.py)
  set_tests_properties(package-deb PROPERTIES SKIP_RETURN_CODE 77)
  # Each of them runs the build's install script, which writes in the build's folder.
  set_tests_properties(package-tarball package-installed package-manual package-deb
                       PROPERTIES RESOURCE_LOCK install)
endif()
if(TARGET cubist_python)
  add_test(NAME python-stubs COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/scripts/python_stubs.py)
  set_property(TEST python-stubs PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  # The script itself looks for PyTorch, which may be installed after CMake has run.
  cubist_package_test(package-wheel test_wheel.py ${Python_EXECUTABLE}
                      ${cubist_cache_folder}/pytorch/bin/python)
  set_tests_properties(package-wheel PROPERTIES RESOURCE_LOCK install)
  if(COMMAND cubist_use_driver)
    cubist_use_driver(package-wheel mesa-26 8)
  endif()
  if(TARGET cubist_test_hip)
    set_property(TEST package-wheel APPEND PROPERTY ENVIRONMENT
                 CUBIST_TEST_HIP_STAND_IN=$<TARGET_FILE:cubist_test_hip>)
  endif()
endif()
cubist_package_test(package-plugins test_plugins.py)
cubist_package_test(package-source test_source.py)
cubist_package_test(package-dev test_dev.py)
cubist_package_test(include-lint test_includes.py)
