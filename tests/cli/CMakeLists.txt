cairn_tests(cli cairn_export nlohmann_json::nlohmann_json)
add_dependencies(cli_tests cairn)
