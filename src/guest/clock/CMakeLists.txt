# The instruction clock, which the recorder loads when it is asked for. It runs between any two of
# the program's instructions, so it calls nothing in libc and leaves vector registers alone.
file(GLOB clock_sources CONFIGURE_DEPENDS *.cpp *.S)
add_library(cairn_clock MODULE ${clock_sources})
target_link_libraries(cairn_clock PRIVATE cairn_guest)
target_compile_options(cairn_clock PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>"
  "$<$<COMPILE_LANGUAGE:CXX>:-mno-sse;-mno-mmx;-fno-stack-protector;-U_FORTIFY_SOURCE>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing>")
target_link_options(cairn_clock PRIVATE -nostdlib LINKER:-z,defs LINKER:-z,noexecstack)
cairn_guest_library(cairn_clock cairn-clock)
set_target_properties(cairn_clock PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
add_dependencies(cairn_recorder cairn_clock)
