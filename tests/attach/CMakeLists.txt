cairn_tests(attach cairn_formats)
add_dependencies(attach_tests cairn)
