cairn_tests(types cairn_types cairn_export rapidcheck)
add_executable(list_sites list_sites.cpp)
target_link_libraries(list_sites PRIVATE cairn_formats)
add_dependencies(types_tests cairn list_sites)

function(check_build name source)
  add_test(NAME types.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-build $<TARGET_FILE:cairn> $<TARGET_FILE:list_sites>
      ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source} ${ARGN})
  set_tests_properties(types.${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS types)
endfunction()

set(fold -ffunction-sections -Wl,--icf=all)
# Without it, clang before 19 leaves a class's size out of a stripped program.
set(clang_cpp clang++ -std=c++17 -fsized-deallocation)

check_build(known.c.gcc known.c gcc -O2 -gdwarf-4 -gz -no-pie -fno-pie)
check_build(known.c.clang.O0 known.c clang -O0 -gdwarf-4)
check_build(known.c.clang.gold known.c clang -O2 -fuse-ld=gold ${fold})
check_build(known.cpp.gcc known.cpp g++ -std=c++17 -O2)
check_build(known.cpp.gcc.O0 known.cpp g++ -std=c++17 -O0 -gdwarf-4 -no-pie -fno-pie)
check_build(known.cpp.clang known.cpp ${clang_cpp} -O2)
check_build(known.rust known.rs rustc -O)
check_build(known.rust.O0 known.rs rustc)

check_build(traps.c.gcc traps.c gcc -O2)
check_build(traps.c.gcc.O0 traps.c gcc -O0)
check_build(traps.c.gcc.lto traps.c gcc -O2 -flto)
check_build(traps.c.clang.gold traps.c clang -O2 -fuse-ld=gold ${fold})
check_build(traps.cpp.gcc.lto traps.cpp g++ -std=c++17 -O2 -flto -w)
check_build(traps.cpp.clang.O0 traps.cpp clang++ -std=c++17 -O0)
check_build(traps.cpp.clang.gold traps.cpp ${clang_cpp} -O2 -fuse-ld=gold ${fold})
