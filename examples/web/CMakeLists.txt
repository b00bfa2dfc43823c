# The program carries the page's files, so that it writes a whole site wherever it runs.
file(GLOB files CONFIGURE_DEPENDS page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND page "{\"${name}\", R\"page(${text})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT page.inc CONTENT "@page@" @ONLY)

target_include_directories(web PRIVATE ${PROJECT_SOURCE_DIR}/examples ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(web PRIVATE -O0)
