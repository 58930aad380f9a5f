find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

cairn_folder(formats cairn_profile ZLIB::ZLIB PkgConfig::zstd nlohmann_json::nlohmann_json)
target_compile_definitions(cairn_formats PRIVATE ZLIB_CONST)
