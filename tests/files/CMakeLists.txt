cairn_tests(files cairn_launch cairn_formats)
add_dependencies(files_tests cairn)
