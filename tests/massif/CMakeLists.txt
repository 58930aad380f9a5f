cairn_tests(massif cairn_massif rapidcheck)
add_dependencies(massif_tests cairn)
