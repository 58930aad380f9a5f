cairn_folder(test_support cairn_base GTest::gmock)
target_include_directories(cairn_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(cairn_test_support PRIVATE -O0)
target_compile_definitions(cairn_test_support PRIVATE
  CAIRN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CAIRN_BINARY_DIR="${PROJECT_BINARY_DIR}")
