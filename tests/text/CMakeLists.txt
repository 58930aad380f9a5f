cairn_tests(text cairn_text)
