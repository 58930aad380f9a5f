set(arch arch/${CMAKE_SYSTEM_PROCESSOR})
file(GLOB sources CONFIGURE_DEPENDS *.cpp ${arch}/*.cpp ${arch}/*.S)
add_library(cairn_trace STATIC ${sources})
target_link_libraries(cairn_trace PUBLIC cairn_proc Threads::Threads)
