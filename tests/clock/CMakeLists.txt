# The scenes are built once, and with none of the project's flags: a sanitizer would change them.
file(GLOB scene_sources CONFIGURE_DEPENDS programs/*.cpp programs/*.S)
add_custom_command(OUTPUT scenes
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -g1 -O1 -fno-builtin -pthread -o scenes ${scene_sources}
  DEPENDS ${scene_sources} programs/busy_threads.h programs/scenes.h)
add_custom_target(clock_scenes DEPENDS scenes)

cairn_tests(clock cairn_export)
add_dependencies(clock_tests cairn clock_scenes)

# Other folders' programs, translated. Any other test can be, with CAIRN_TIME_UNIT=i.
set(awkward ${PROJECT_SOURCE_DIR}/tests/awkward)
add_test(NAME clock.awkward COMMAND ${awkward}/run-awkward
  "'$<TARGET_FILE:cairn>' massif --always-translate=yes" ${awkward}/programs)
add_test(NAME clock.node COMMAND ${PROJECT_SOURCE_DIR}/tests/real/node ${PROJECT_BINARY_DIR})
set_tests_properties(clock.awkward clock.node PROPERTIES
  LABELS clock ENVIRONMENT CAIRN_TIME_UNIT=i SKIP_RETURN_CODE 77 TIMEOUT 300)
