# From a Profile to what a person or another tool reads.
find_package(nlohmann_json REQUIRED)
cairn_subfolder(export cairn_analysis cairn_formats)
cairn_subfolder(text cairn_export nlohmann_json::nlohmann_json)
# Some systems keep the terminal descriptions' library apart, and others in ncursesw itself.
find_library(CAIRN_NCURSES ncursesw REQUIRED)
find_library(CAIRN_TINFO NAMES tinfow tinfo ncursesw REQUIRED)
cairn_subfolder(terminal cairn_text ${CAIRN_NCURSES} ${CAIRN_TINFO} ${CMAKE_DL_LIBS})
add_subdirectory(page)
