# The conda-forge packages of dependencies.txt, which the vulkan and webgpu devices and their tests need.

set(cache_folder $ENV{XDG_CACHE_HOME})
if(NOT cache_folder)
  set(cache_folder $ENV{HOME}/.cache)
endif()
set(CUBIST_DEPENDENCIES ${cache_folder}/cubist/conda CACHE PATH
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
