cairn_tests(run cairn_export cairn_ledger)
add_dependencies(run_tests cairn)
