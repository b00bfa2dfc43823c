# The conda-forge packages of dependencies.txt, which the vulkan and webgpu devices and their tests need.

include(${CMAKE_CURRENT_LIST_DIR}/cache_folder.cmake)
set(CUBIST_DEPENDENCIES ${cubist_cache_folder}/conda CACHE PATH
    "The prefix where the conda-forge packages of dependencies.txt are installed")

# Gives the folders that hold the named headers, and those of them that are nowhere.
function(cubist_find_headers folders_result missing_result)
  set(folders)
  set(missing)
  foreach(header IN LISTS ARGN)
    unset(folder)
    find_path(folder ${header} HINTS ${CUBIST_DEPENDENCIES}/include NO_CACHE)
    if(folder)
      list(APPEND folders ${folder})
    else()
      list(APPEND missing ${header})
    endif()
  endforeach()
  set(${folders_result} ${folders} PARENT_SCOPE)
  set(${missing_result} ${missing} PARENT_SCOPE)
endfunction()
