# The page in Chromium and Firefox: one test to CTest, so that each browser starts once for every case.
find_program(NODE node REQUIRED)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(script ${CMAKE_CURRENT_BINARY_DIR}/web_tests.cjs)
file(GLOB sources CONFIGURE_DEPENDS *.ts ${PROJECT_SOURCE_DIR}/web/src/format.ts)

cairn_npm_packages(cairn_web_test_packages ${here})
add_custom_command(OUTPUT ${script}
  COMMAND ${PROJECT_SOURCE_DIR}/web/node_modules/.bin/esbuild ${here}/main.ts --outfile=${script}
    --bundle --platform=node --packages=external --sourcemap=inline --log-level=warning
  DEPENDS cairn_web_packages ${sources})
add_custom_target(web_tests ALL DEPENDS ${script})
add_dependencies(web_tests cairn cairn_web_test_packages)

add_test(NAME web.page COMMAND ${NODE} --enable-source-maps ${script})
# It is the longest test, so its cost has it start first.
set_tests_properties(web.page PROPERTIES LABELS web COST 1000 TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT
  "NODE_PATH=${here}/node_modules;CAIRN=$<TARGET_FILE:cairn>;CAIRN_SOURCE=${PROJECT_SOURCE_DIR}")
