# The instruction clock, which the recorder loads when it is asked for. It runs between any two of
# the program's instructions, so it calls nothing in libc and leaves vector registers alone.
file(GLOB clock_sources CONFIGURE_DEPENDS *.cpp *.S)
add_library(cairn_clock MODULE ${clock_sources})
target_link_libraries(cairn_clock PRIVATE cairn_ledger)
target_compile_options(cairn_clock PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-O2;-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>"
  "$<$<COMPILE_LANGUAGE:CXX>:-mno-sse;-mno-mmx;-fno-stack-protector;-U_FORTIFY_SOURCE>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing>")
target_link_options(cairn_clock PRIVATE -nostdlib LINKER:-z,defs LINKER:-z,noexecstack)
set_target_properties(cairn_clock PROPERTIES
  OUTPUT_NAME cairn-clock
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LINKER_LANGUAGE C
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(cairn_recorder cairn_clock)
