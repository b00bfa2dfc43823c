# The terms of other projects' code, for the packages that hold it.

# Those of a Debian package. Other systems have no such file.
function(cubist_install_terms folder package name)
  install(FILES /usr/share/doc/${package}/copyright OPTIONAL DESTINATION ${folder}/${name} ${ARGN})
endfunction()

# Those of all that is in libcubist.so, or comes with it.
function(cubist_install_licenses folder)
  install(DIRECTORY ${CUBIST_DEPENDENCIES}/share/cubist/licenses/ DESTINATION ${folder} OPTIONAL
          ${ARGN})
  cubist_install_terms(${folder} llvm-22-dev llvm ${ARGN})
  cubist_install_terms(${folder} liblld-22-dev lld ${ARGN})
  # LLVM's file leaves out the terms of two parts, which are at the top of their headers.
  install(FILES ${LLVM_INCLUDE_DIR}/llvm/Support/xxhash.h
          ${LLVM_INCLUDE_DIR}/llvm/Support/ConvertUTF.h DESTINATION ${folder}/llvm OPTIONAL ${ARGN})
  cubist_install_terms(${folder} libdlpack-dev dlpack ${ARGN})
  cubist_install_terms(${folder} spirv-headers spirv-headers ${ARGN})
  cubist_install_terms(${folder} libtbb12 onetbb ${ARGN})
endfunction()
