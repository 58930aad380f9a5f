cairn_tests(types cairn_types cairn_formats rapidcheck)
add_executable(list_sites list_sites.cpp)
target_link_libraries(list_sites PRIVATE cairn_formats)
add_dependencies(types_tests cairn list_sites)

function(check_build name source)
  add_test(NAME types.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-build $<TARGET_FILE:cairn> $<TARGET_FILE:list_sites>
      ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source} ${ARGN})
  set_tests_properties(types.${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS types)
endfunction()

check_build(c.gcc.O0 known.c gcc -O0)
check_build(c.gcc.O2 known.c gcc -O2 -gdwarf-4 -gz -no-pie -fno-pie)
check_build(c.clang.O0 known.c clang -O0 -gdwarf-4)
check_build(c.clang.O2 known.c clang -O2)
check_build(cpp.gcc.O0 known.cpp g++ -std=c++17 -O0 -gdwarf-4 -no-pie -fno-pie)
check_build(cpp.gcc.O2 known.cpp g++ -std=c++17 -O2)
check_build(cpp.clang.O0 known.cpp clang++ -std=c++17 -O0)
check_build(cpp.clang.O2 known.cpp clang++ -std=c++17 -O2 -gdwarf-4)
check_build(rust.O0 known.rs rustc)
check_build(rust.O2 known.rs rustc -O)
