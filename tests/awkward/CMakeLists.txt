# Programs of the kinds that break other profilers, each through both ways of recording.
file(GLOB programs CONFIGURE_DEPENDS programs/*)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
foreach(program ${programs})
  cmake_path(GET program STEM case)
  add_test(NAME awkward.run.${case} COMMAND
    ${here}/run-awkward "'${here}/through-run' '$<TARGET_FILE:cairn>'" ${here}/programs ${case})
  add_test(NAME awkward.massif.${case} COMMAND
    ${here}/run-awkward "'$<TARGET_FILE:cairn>' massif" ${here}/programs ${case})
endforeach()
