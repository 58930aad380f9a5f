if(NOT TARGET cairn_jvm_agent)
  return()
endif()

file(GLOB programs CONFIGURE_DEPENDS programs/*.java)
add_custom_command(OUTPUT classes/Scenarios.class
  COMMAND ${CAIRN_JAVAC} --release 11 -d classes ${programs}
  DEPENDS ${programs})
add_custom_target(jvm_test_programs DEPENDS classes/Scenarios.class)

cairn_tests(jvm cairn_analysis cairn_formats nlohmann_json::nlohmann_json)
add_dependencies(jvm_tests cairn jvm_test_programs)
