# What `cmake --install` and `make package` deliver. cairn looks for its libraries in ../lib/cairn,
# so the folders below are the same on every distribution.
set(CAIRN_NATIVE $<TARGET_FILE:cairn> CACHE STRING "A cairn that runs here, to print the help")
add_custom_command(OUTPUT cairn.1.gz
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-man-page ${CAIRN_NATIVE} cairn.1.gz
  DEPENDS cairn write-man-page cairn.1.in
  VERBATIM)
add_custom_target(man_page ALL DEPENDS cairn.1.gz)

install(TARGETS cairn DESTINATION bin)
foreach(guest cairn_recorder cairn_clock cairn_jvm_agent)
  if(TARGET ${guest})
    install(TARGETS ${guest} DESTINATION lib/cairn)
  endif()
endforeach()
install(DIRECTORY ../include/cairn DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cairn.1.gz DESTINATION share/man/man1)
install(FILES cairn.bash DESTINATION share/bash-completion/completions RENAME cairn)
install(FILES cairn.zsh DESTINATION share/zsh/vendor-completions RENAME _cairn)
install(DIRECTORY ../docs DESTINATION share/doc/cairn)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/cairn)
install(FILES ../LICENSE DESTINATION share/doc/cairn RENAME copyright)
# The HTML report, which the command holds, is built with these.
foreach(library preact uplot)
  install(FILES ../web/node_modules/${library}/LICENSE DESTINATION share/doc/cairn
    RENAME ${library}.copyright)
endforeach()

if(NOT CAIRN_PORTABLE)
  set_target_properties(cairn PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(CAIRN_ZYDIS)
    install(FILES ${PROJECT_BINARY_DIR}/lib/cairn/libZydis.so DESTINATION lib/cairn)
  endif()
  return()
endif()

# Debian has no static ISA-L, and the recorder loads Zydis itself. The build has the RPATH from the
# start, or CMake would pad it with empty entries, which stand for the current folder.
set_target_properties(cairn PROPERTIES INSTALL_RPATH $ORIGIN/../lib/cairn/bundled
  BUILD_WITH_INSTALL_RPATH ON)
find_library(CAIRN_ISAL libisal.so.2 REQUIRED)
file(REAL_PATH ${CAIRN_ISAL} isal)
install(FILES ${isal} DESTINATION lib/cairn/bundled RENAME libisal.so.2)
set(packages libisal2 libdw-dev libelf-dev libiberty-dev liblzma-dev libzstd-dev libbz2-1.0 zlib1g-dev
  libfmt-dev libtinfo6)
if(CAIRN_ZYDIS)
  file(REAL_PATH ${CAIRN_ZYDIS} zydis)
  install(FILES ${zydis} DESTINATION lib/cairn RENAME libZydis.so)
  list(APPEND packages libzydis-dev)
endif()
foreach(package ${packages})
  file(REAL_PATH ${CMAKE_FIND_ROOT_PATH}/usr/share/doc/${package}/copyright licence)
  install(FILES ${licence} DESTINATION share/doc/cairn/bundled RENAME ${package}.copyright)
endforeach()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME cairn-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The cairn authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "heap profiler that counts every allocation at nearly native speed")
set(CPACK_PACKAGE_DESCRIPTION "It tells who holds the memory at the peak, how that grew, and what changed\n\
since the last build. It stands in for Massif, ms_print and HPROF's heap=sites.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE x86_64 amd64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CPACK_DEBIAN_PACKAGE_ARCHITECTURE})
if(CAIRN_GLIBC)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36)")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ncurses-base, libc6-dbg, libdebuginfod1, libunwind8")
include(CPack)
