cairn_tests(run cairn_formats cairn_ledger)
add_dependencies(run_tests cairn)
