# Compiles each of `kernels` once per instruction set, and links them all into _core.

add_library(kernels_portable OBJECT ${kernels})
target_compile_definitions(kernels_portable PRIVATE HEBBPCA_ISA=portable)
precompile_standard_headers(kernels_portable)

# The baseline objects are listed in a file, since Windows allows only short command lines.
set(callers $<TARGET_OBJECTS:core> $<TARGET_OBJECTS:kernels_portable> $<TARGET_OBJECTS:bindings>)
set(callers_file "${PROJECT_BINARY_DIR}/callers_$<CONFIG>.txt")
set(caller_objects "$<FILTER:${callers},EXCLUDE,[.][gp]ch$>")  # not the precompiled headers
file(GENERATE OUTPUT "${callers_file}" CONTENT "$<JOIN:${caller_objects},\n>")

# Kernels that only some processors can run. No other code may share a function with them.
function(add_wide_kernels isa)
  add_library(kernels_${isa} STATIC ${kernels})
  target_compile_definitions(kernels_${isa} PRIVATE HEBBPCA_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN})
  precompile_standard_headers(kernels_${isa})

  set(script "${PROJECT_SOURCE_DIR}/cmake/isolate_kernels.py")
  set(isolated "${PROJECT_BINARY_DIR}/isolated_${isa}${CMAKE_STATIC_LIBRARY_SUFFIX}")
  add_custom_command(
    OUTPUT "${isolated}"
    COMMAND Python::Interpreter "${script}" --nm "${HEBBPCA_NM}" --objcopy "${HEBBPCA_OBJCOPY}"
            --suffix ${isa} --kernels $<TARGET_FILE:kernels_${isa}> --output "${isolated}"
            --callers "@${callers_file}"
    DEPENDS "${script}" kernels_${isa} core kernels_portable bindings ${callers}
    VERBATIM)
  target_sources(_core PRIVATE "${isolated}")
  target_link_libraries(_core PRIVATE "${isolated}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Xcode has no objcopy, so an Intel Mac needs Homebrew's llvm.
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
  set(tool_folders "${compiler_folder}" /usr/local/opt/llvm/bin)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    set(HEBBPCA_NM "${CMAKE_NM}")
    set(HEBBPCA_OBJCOPY "${CMAKE_OBJCOPY}")
  else()
    find_program(HEBBPCA_NM llvm-nm HINTS ${tool_folders} REQUIRED)
    find_program(HEBBPCA_OBJCOPY llvm-objcopy HINTS ${tool_folders} REQUIRED)
  endif()
  add_wide_kernels(avx2 -mavx2 -mfma -mf16c)
  add_wide_kernels(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mf16c)
endif()
