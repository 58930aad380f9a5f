cairn_tests(diff cairn_text cairn_formats rapidcheck nlohmann_json::nlohmann_json)
add_dependencies(diff_tests cairn)
