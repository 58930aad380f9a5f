# With CAIRN_PORTABLE, as `make package` sets it, cairn needs nothing of a system but glibc. Its other
# libraries are linked statically, or else bundled.
option(CAIRN_PORTABLE "Link so that the result runs on other distributions" OFF)
set(CAIRN_GLIBC "" CACHE PATH "A root with the oldest glibc that the result is to run on")

add_library(cairn_runtime INTERFACE)
if(NOT CAIRN_PORTABLE)
  return()
endif()

set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
target_link_options(cairn_runtime INTERFACE -static-libstdc++ -static-libgcc)
if(CAIRN_GLIBC)
  # Only the link uses the old root, since the compiler's own libraries expect its usual headers.
  add_link_options(--sysroot=${CAIRN_GLIBC} -B${CAIRN_GLIBC}/usr/lib64 -L${CAIRN_GLIBC}/usr/lib64)
  add_library(cairn_newer_glibc STATIC ${PROJECT_SOURCE_DIR}/packaging/newer_glibc.c)
  set_target_properties(cairn_newer_glibc PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_link_libraries(cairn_runtime INTERFACE
    "$<LINK_LIBRARY:WHOLE_ARCHIVE,cairn_newer_glibc>" -lpthread -ldl -lrt)
endif()
