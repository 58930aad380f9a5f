# The library that is preloaded into a native program. It needs nothing but libc.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  ../base/*.cpp ../session/*.cpp ../python/*.cpp *.cpp
  ${CAIRN_ARCH}/native/*.cpp ${CAIRN_ARCH}/native/*.S)
add_library(cairn_recorder MODULE ${sources})
target_link_libraries(cairn_recorder PRIVATE cairn_guest)
target_compile_options(cairn_recorder PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fasynchronous-unwind-tables;-ftls-model=initial-exec;-fno-plt>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-stack-protector;-U_FORTIFY_SOURCE;-fsized-deallocation>"
  # A wide load of counters that were stored one by one has to wait for the stores.
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-tree-slp-vectorize>")
target_link_options(cairn_recorder PRIVATE
  -static-libgcc LINKER:-z,now LINKER:-z,defs LINKER:-z,noexecstack LINKER:-z,initfirst)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # The recorder loads Zydis itself, through a link beside it, when it has code to decode.
  find_library(CAIRN_ZYDIS libZydis.so REQUIRED)
  if(IS_SYMLINK ${CAIRN_ZYDIS})
    file(READ_SYMLINK ${CAIRN_ZYDIS} soname)
    cmake_path(REPLACE_FILENAME CAIRN_ZYDIS ${soname})
  endif()
  set(CAIRN_ZYDIS ${CAIRN_ZYDIS} PARENT_SCOPE)
  add_custom_command(TARGET cairn_recorder POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${CAIRN_ZYDIS} $<TARGET_FILE_DIR:cairn_recorder>/libZydis.so)
endif()

cairn_guest_library(cairn_recorder cairn-recorder)
set_target_properties(cairn_recorder PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
