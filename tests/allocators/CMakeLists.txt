cairn_tests(allocators cairn_export)
add_dependencies(allocators_tests cairn)
