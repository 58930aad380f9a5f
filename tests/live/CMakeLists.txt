cairn_tests(live cairn_launch cairn_formats)
add_dependencies(live_tests cairn)
