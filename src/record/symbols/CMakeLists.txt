pkg_check_modules(symbol_libraries REQUIRED IMPORTED_TARGET libdw libelf libisal liblzma libzstd)
find_library(IBERTY_LIBRARY iberty REQUIRED)

cairn_folder(symbols cairn_profile PkgConfig::symbol_libraries ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
if(CAIRN_PORTABLE)
  # What the static libdw and libelf need in turn.
  find_package(BZip2 REQUIRED)
  find_package(ZLIB REQUIRED)
  target_link_libraries(cairn_symbols PUBLIC BZip2::BZip2 ZLIB::ZLIB)
endif()
