cairn_tests(analysis cairn_analysis)
