pkg_check_modules(symbol_libraries REQUIRED IMPORTED_TARGET libdw libelf libisal liblzma libzstd)
find_library(IBERTY_LIBRARY iberty REQUIRED)

cairn_folder(symbols cairn_profile PkgConfig::symbol_libraries ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
