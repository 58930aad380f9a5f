# From a Profile to what a person or another tool reads.
find_package(nlohmann_json REQUIRED)
cairn_subfolder(export cairn_analysis cairn_formats)
cairn_subfolder(text cairn_export nlohmann_json::nlohmann_json)
cairn_subfolder(terminal cairn_text)
add_subdirectory(page)
