find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

cairn_folder(formats cairn_analysis ZLIB::ZLIB PkgConfig::zstd)
