# What `cmake --install` and `make package` deliver. cairn looks for its libraries in ../lib/cairn,
# so the folders below are the same on every distribution.
add_custom_command(OUTPUT cairn.1.gz
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-man-page $<TARGET_FILE:cairn> cairn.1.gz
  DEPENDS cairn write-man-page cairn.1.in
  VERBATIM)
add_custom_target(man_page ALL DEPENDS cairn.1.gz)

install(TARGETS cairn DESTINATION bin COMPONENT cairn)
foreach(guest cairn_recorder cairn_clock cairn_jvm_agent)
  if(TARGET ${guest})
    install(TARGETS ${guest} DESTINATION lib/cairn COMPONENT cairn)
  endif()
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/lib/cairn/libZydis.so DESTINATION lib/cairn COMPONENT cairn)
install(DIRECTORY ../include/cairn DESTINATION include COMPONENT cairn)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cairn.1.gz DESTINATION share/man/man1 COMPONENT cairn)
install(FILES cairn.bash DESTINATION share/bash-completion/completions RENAME cairn COMPONENT cairn)
install(FILES cairn.zsh DESTINATION share/zsh/vendor-completions RENAME _cairn COMPONENT cairn)
install(DIRECTORY ../docs DESTINATION share/doc/cairn COMPONENT cairn)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/cairn COMPONENT cairn)
install(FILES ../LICENSE DESTINATION share/doc/cairn RENAME copyright COMPONENT cairn)
# The HTML report, which the command holds, is built with these.
foreach(library preact uplot)
  install(FILES ../web/node_modules/${library}/LICENSE DESTINATION share/doc/cairn
    RENAME ${library}.copyright COMPONENT cairn)
endforeach()

# The tarball also brings the libraries that a system may well lack. An RPATH, unlike a RUNPATH,
# serves their dependencies too. The build has it from the start, or CMake would pad it with empty
# entries, which stand for the current folder.
set_target_properties(cairn PROPERTIES INSTALL_RPATH $ORIGIN/../lib/cairn/bundled
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(cairn PRIVATE LINKER:--disable-new-dtags)
install(CODE "set(cairn \"$<TARGET_FILE:cairn>\")\nset(zydis \"${CAIRN_ZYDIS}\")"
  SCRIPT bundle.cmake COMPONENT bundled EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/components.cmake)
set(CPACK_PACKAGE_FILE_NAME cairn-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The cairn authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "heap profiler that counts every allocation at nearly native speed")
set(CPACK_PACKAGE_DESCRIPTION "It tells who holds the memory at the peak, how that grew, and what changed\n\
since the last build. It stands in for Massif, ms_print and HPROF's heap=sites.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded only when needed, so dpkg-shlibdeps does not see them.
get_filename_component(zydis_soname ${CAIRN_ZYDIS} NAME)
string(REPLACE libZydis.so. libzydis CPACK_DEBIAN_PACKAGE_DEPENDS ${zydis_soname})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, libdebuginfod1, libunwind8")
include(CPack)
