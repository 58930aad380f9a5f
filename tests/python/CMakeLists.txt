# The cases of cases.py, on Debian's Python, on conda's, and on each that CAIRN_TEST_PYTHONS lists
# when the build is configured.
string(REPLACE ":" ";" further "$ENV{CAIRN_TEST_PYTHONS}")
set(pythons /usr/bin/python3 ${PROJECT_SOURCE_DIR}/build/conda/bin/python3 ${further})
set(names debian conda ${further})

function(cairn_python_test name python)
  add_test(NAME python.${name}
    COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cases.py
      --cairn ${PROJECT_BINARY_DIR}/bin/cairn --python ${python} ${ARGN})
  set_tests_properties(python.${name} PROPERTIES LABELS python SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

foreach(name python IN ZIP_LISTS names pythons)
  cairn_python_test(${name}.Stacks ${python} Stacks)
  cairn_python_test(${name}.Life ${python} Life)
endforeach()
cairn_python_test(Reports /usr/bin/python3 Reports)
