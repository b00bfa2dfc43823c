# The Python package. A build has it in python/cubist, as links to the sources beside the module.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.cpp)
# With nanobind's own part in a package of its own, one module serves every Python from 3.10 on.
# NOMINSIZE is for the speed of a launch.
nanobind_add_module(cubist_python BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS NOMINSIZE
                    ${sources})
target_link_libraries(cubist_python PRIVATE cubist)
target_include_directories(cubist_python PRIVATE native ${PROJECT_SOURCE_DIR}/src)
target_precompile_headers(cubist_python PRIVATE native/precompiled.hpp)
target_compile_definitions(cubist_python PRIVATE CUBIST_VERSION_TEXT="${PROJECT_VERSION}")
# Under that name, the tracer reports the user's line instead.
target_compile_options(cubist_python PRIVATE
                       -fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/native=cubist/runtime/python)
set(package ${PROJECT_BINARY_DIR}/python/cubist)
set_target_properties(cubist_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cubist cubist/*)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cubist/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

# The binaries of the wheel. Its Python files come straight from the sources.
set(for_wheel COMPONENT python EXCLUDE_FROM_ALL)
set_target_properties(cubist_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
install(TARGETS cubist_python LIBRARY DESTINATION cubist ${for_wheel})
# A wheel has no links, so the library goes under its soname alone.
install(FILES $<TARGET_FILE:cubist> DESTINATION cubist/lib RENAME libcubist.so.${cubist_soversion}
        ${for_wheel})
set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/cubist/lib/libcubist.so.${cubist_soversion}")
install(CODE "execute_process(COMMAND ${CMAKE_STRIP} \"${installed}\" COMMAND_ERROR_IS_FATAL ANY)"
        ${for_wheel})
if(CUBIST_WGPU_LIBRARY)
  file(REAL_PATH ${CUBIST_WGPU_LIBRARY} wgpu)
  install(FILES ${wgpu} DESTINATION cubist/lib/cubist RENAME libwgpu_native.so ${for_wheel})
endif()
cubist_install_licenses(cubist/licenses ${for_wheel})
foreach(bundled libsqlite3-0 libzstd1)
  cubist_install_terms(cubist/licenses ${bundled} ${bundled} ${for_wheel})
endforeach()
install(FILES ${nanobind_ROOT}/../../nanobind-${nanobind_VERSION}.dist-info/licenses/LICENSE
        DESTINATION cubist/licenses/nanobind ${for_wheel})
