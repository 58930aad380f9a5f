# The scenes are built once, and with none of the project's flags: a sanitizer would change them.
file(GLOB scene_sources CONFIGURE_DEPENDS programs/*.cpp programs/*.S)
add_custom_command(OUTPUT scenes
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -g1 -O1 -fno-builtin -pthread -o scenes ${scene_sources}
  DEPENDS ${scene_sources} programs/busy_threads.h programs/scenes.h)
add_custom_target(clock_scenes DEPENDS scenes)

cairn_tests(clock cairn_formats)
add_dependencies(clock_tests cairn clock_scenes)
