cairn_tests(symbols cairn_symbols rapidcheck)
