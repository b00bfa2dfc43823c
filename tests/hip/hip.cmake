# The hip device, on a stand-in for HIP that is built on HIP's own headers.
# ./dev installs them only for the tests, which may be after CMake has run.
file(GLOB installed_later CONFIGURE_DEPENDS /usr/include/hip/hip_runtime_api.h)
cubist_find_headers(folders missing hip/hip_runtime_api.h)
if(missing)
  add_test(NAME hip COMMAND sh -c [[echo "HIP's headers are not installed"
                                    test -z "$CUBIST_TEST_REQUIRE" && exit 77]])
  set_tests_properties(hip PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS hip/stand_in/*.cpp)
add_library(cubist_test_hip MODULE ${sources})
target_include_directories(cubist_test_hip PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_compile_options(cubist_test_hip PRIVATE -O0)
# Once a test has loaded it, it is what that name finds.
target_link_options(cubist_test_hip PRIVATE LINKER:-soname,libamdhip64.so.7)

cubist_test_program(hip ${CMAKE_DL_LIBS})
add_dependencies(test-hip cubist_test_hip)
foreach(target cubist_test_hip test-hip)
  target_include_directories(${target} SYSTEM PRIVATE ${folders})
endforeach()
