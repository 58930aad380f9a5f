file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/internals/*.md)
foreach(page ${pages})
  string(REGEX REPLACE "^docs/|[.]md$" "" name ${page})
  add_test(NAME manual.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-page ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/${page})
  set_tests_properties(manual.${name} PROPERTIES
    FIXTURES_REQUIRED manual SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

add_test(NAME manual.examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-examples ${PROJECT_BINARY_DIR})
set_tests_properties(manual.examples PROPERTIES FIXTURES_SETUP manual)
