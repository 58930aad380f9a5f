cairn_tests(formats cairn_export rapidcheck)
