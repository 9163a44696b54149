# Parsing the standard library takes about half of a small file's time, so a target does it once.

function(precompile_standard_headers target)
  # clang-tidy cannot read another compiler's precompiled header, and this is untried with clang-cl.
  if(CMAKE_EXPORT_COMPILE_COMMANDS OR MSVC)
    return()
  endif()
  # A compiler cache would store nothing, unless it is set up for this, as the Makefile does.
  if(CMAKE_CXX_COMPILER_LAUNCHER AND NOT "$ENV{CCACHE_SLOPPINESS}" MATCHES "pch_defines")
    return()
  endif()
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <atomic> <cmath> <functional> <memory> <numeric> <optional> <span>
    <stdexcept> <string> <vector>)
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")  # for ccache
endfunction()
