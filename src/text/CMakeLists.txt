find_package(nlohmann_json REQUIRED)

cairn_folder(text cairn_formats nlohmann_json::nlohmann_json)
