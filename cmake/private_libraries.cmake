# The folder cubist/ beside libcubist.so holds the libraries that come with it, in the build and once
# installed, so that a prefix can be moved.

set_target_properties(cubist PROPERTIES INSTALL_RPATH $ORIGIN/cubist BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH_USE_LINK_PATH ON)

if(NOT CUBIST_webgpu_LACKS)
  find_library(CUBIST_WGPU_LIBRARY wgpu_native HINTS ${CUBIST_DEPENDENCIES}/lib)
endif()
if(CUBIST_WGPU_LIBRARY)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cubist)
  file(CREATE_LINK ${CUBIST_WGPU_LIBRARY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cubist/libwgpu_native.so
       SYMBOLIC)
endif()
