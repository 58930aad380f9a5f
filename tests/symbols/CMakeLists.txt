cairn_tests(symbols cairn_symbols rapidcheck)

# newer_libdw_test(NAME TARGET COMMAND...): COMMAND, in which TARGET uses a newer libdw.
function(newer_libdw_test name target)
  add_test(NAME newer_libdw.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-newer-libdw $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(newer_libdw.${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS newer_libdw)
endfunction()

newer_libdw_test(symbols symbols_tests $<TARGET_FILE:symbols_tests>)

set(types ${PROJECT_SOURCE_DIR}/tests/types)
set(check_types cairn ${types}/check-build $<TARGET_FILE:cairn> $<TARGET_FILE:list_sites>)
newer_libdw_test(types.c ${check_types} ${types}/programs/known.c gcc -O2 -gz)
newer_libdw_test(types.cpp ${check_types} ${types}/programs/known.cpp g++ -std=c++17 -O2)
