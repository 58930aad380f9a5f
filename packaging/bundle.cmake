# Installs the shared libraries that `cairn` needs beyond a base system, `zydis`, and their licences.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${cairn}" RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|resolv|gcc_s|stdc\\+\\+|z|lzma|zstd)\\.so)")
foreach(library ${libraries} ${zydis})
  cmake_path(GET library FILENAME soname)
  file(REAL_PATH ${library} real)
  file(INSTALL ${real} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/cairn/bundled" RENAME ${soname})

  # dpkg may know the file under /lib or under /usr/lib.
  cmake_path(GET real FILENAME name)
  execute_process(COMMAND dpkg-query --search */${name}
    OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  file(INSTALL ${licence} DESTINATION "${CMAKE_INSTALL_PREFIX}/share/doc/cairn/bundled"
    RENAME ${package}.copyright)
endforeach()

cmake_path(GET zydis FILENAME soname)
file(CREATE_LINK bundled/${soname} "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/cairn/libZydis.so" SYMBOLIC)
