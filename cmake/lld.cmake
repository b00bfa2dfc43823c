# LLD's ELF linker as a library, which makes AMD's code objects. It is always a static archive.

find_path(CUBIST_LLD_HEADERS lld/Common/Driver.h HINTS ${LLVM_INCLUDE_DIRS} NO_CMAKE_FIND_ROOT_PATH)
find_file(CUBIST_LLD_ELF liblldELF.a HINTS ${LLVM_LIBRARY_DIR} NO_CMAKE_FIND_ROOT_PATH)
find_file(CUBIST_LLD_COMMON liblldCommon.a HINTS ${LLVM_LIBRARY_DIR} NO_CMAKE_FIND_ROOT_PATH)
if(NOT CUBIST_LLD_HEADERS OR NOT CUBIST_LLD_ELF OR NOT CUBIST_LLD_COMMON)
  message(FATAL_ERROR "The LLVM in ${LLVM_DIR} lacks LLD's libraries, which are liblld-22-dev in \
Debian. ${mlir_advice}")
endif()
set(lld_archives ${CUBIST_LLD_ELF} ${CUBIST_LLD_COMMON})
set(lld_llvm_components dtlto lto option)

# Sends calls of a function to one in src/compiler/llvm/amdgpu/link.cpp, which says why.
add_library(lld_redirections INTERFACE)
function(cubist_redirect_lld replacement)
  foreach(symbol IN LISTS ARGN)
    target_link_options(lld_redirections INTERFACE
                        LINKER:--wrap=${symbol},--defsym=__wrap_${symbol}=${replacement})
  endforeach()
endfunction()

cubist_redirect_lld(cubist_lld_skips _ZN4llvm2cl25ResetAllOptionOccurrencesEv)
# The weak initialiser of a thread-local that has none, which another LLVM could otherwise supply.
cubist_redirect_lld(cubist_lld_skips _ZTHN4llvm8parallel11threadIndexE)
set(unused_llvm_targets ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused_llvm_targets ${LLVM_NATIVE_ARCH} ${llvm_gpu_targets})
foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
  list(TRANSFORM unused_llvm_targets REPLACE .+ LLVMInitialize\\0${part} OUTPUT_VARIABLE symbols)
  cubist_redirect_lld(cubist_lld_skips ${symbols})
endforeach()
# llvm::lto::thinBackend, LTO::add and LTO::run.
cubist_redirect_lld(cubist_lld_lacks
  _ZN4llvm3lto11thinBackendERKNS0_6ConfigEjSt8functionIFNS_8ExpectedISt10unique_ptrINS_16CachedFileStreamESt14default_deleteIS7_EEEEjRKNS_5TwineEEERNS_6ModuleERKNS_18ModuleSummaryIndexERKNS_16FunctionImporter11ImportMapTyERKNS_8DenseMapImPNS_18GlobalValueSummaryENS_12DenseMapInfoImvEENS_6detail12DenseMapPairImSS_EEEEPNS_9MapVectorINS_9StringRefENS_13BitcodeModuleENSQ_IS12_jNST_IS12_vEENSW_IS12_jEEEENS_11SmallVectorISt4pairIS12_S13_ELj0EEEEEbSG_RKSt6vectorIhSaIhEE
  _ZN4llvm3lto3optERKNS0_6ConfigEPNS_13TargetMachineEjRNS_6ModuleEbPNS_18ModuleSummaryIndexEPKS8_RKSt6vectorIhSaIhEE
  _ZN4llvm3lto3LTO3addESt10unique_ptrINS0_9InputFileESt14default_deleteIS3_EENS_8ArrayRefINS0_16SymbolResolutionEEE
  _ZN4llvm3lto3LTO3runESt8functionIFNS_8ExpectedISt10unique_ptrINS_16CachedFileStreamESt14default_deleteIS5_EEEEjRKNS_5TwineEEENS_9FileCacheE)
cubist_redirect_lld(cubist_lld_creates_output _ZN4llvm16FileOutputBuffer6createENS_9StringRefEmj)
