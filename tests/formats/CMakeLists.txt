cairn_tests(formats cairn_formats rapidcheck)
