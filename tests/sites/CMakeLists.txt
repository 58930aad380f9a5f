cairn_tests(sites cairn_export nlohmann_json::nlohmann_json)
add_dependencies(sites_tests cairn)
