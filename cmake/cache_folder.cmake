# Where ./dev installs what is not one of the system's packages.

if("$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(cubist_cache_folder $ENV{HOME}/.cache/cubist)
else()
  set(cubist_cache_folder $ENV{XDG_CACHE_HOME}/cubist)
endif()
