cairn_tests(explore cairn_terminal nlohmann_json::nlohmann_json)
add_dependencies(explore_tests cairn)
