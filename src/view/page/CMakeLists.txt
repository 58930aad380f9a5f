find_package(nlohmann_json REQUIRED)
find_program(NODE node REQUIRED)

set(web ${PROJECT_SOURCE_DIR}/web)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)
cairn_npm_packages(cairn_web_packages ${web})
add_custom_command(OUTPUT ${page}
  COMMAND ${NODE} ${web}/bundle.js ${page}
  DEPENDS cairn_web_packages ${web_sources}
    ${web}/bundle.js ${web}/icon.svg ${web}/package-lock.json ${web}/tsconfig.json)

# libresolv has glibc's base64.
cairn_folder(page cairn_text nlohmann_json::nlohmann_json resolv)
target_compile_definitions(cairn_page PRIVATE CAIRN_VERSION="${PROJECT_VERSION}")
target_sources(cairn_page PRIVATE empty_page.S)
set_source_files_properties(empty_page.S PROPERTIES
  OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS CAIRN_PAGE="${page}")
