if(NOT CAIRN_SANITIZE)
  add_test(NAME package.installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed ${PROJECT_BINARY_DIR})
endif()
