cairn_tests(scan cairn_scan cairn_formats)
add_dependencies(scan_tests cairn)
