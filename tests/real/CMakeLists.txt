# Real software under `cairn run`. Each case skips if its program is not installed.
foreach(case make git go node redis postgres)
  add_test(NAME real.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${case} ${PROJECT_BINARY_DIR})
  set_tests_properties(real.${case} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
