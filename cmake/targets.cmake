# What all of cairn's code is compiled with.
add_library(cairn_common INTERFACE)
target_include_directories(cairn_common INTERFACE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(cairn_common INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  $<$<BOOL:${CAIRN_WERROR}>:-Werror>)

# What the code outside the profiled process adds to that.
add_library(cairn_host INTERFACE)
target_link_libraries(cairn_host INTERFACE cairn_common)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlapping copies inside std::string's own operator+ (GCC bug 105329).
  target_compile_options(cairn_host INTERFACE -Wno-restrict)
endif()
if(CAIRN_SANITIZE)
  target_compile_options(cairn_host INTERFACE
    -fsanitize=${CAIRN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_definitions(cairn_host INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(cairn_host INTERFACE -fsanitize=${CAIRN_SANITIZE})
endif()

# cairn_folder(NAME DEPENDENCY...): the sources of the current folder as the library cairn_NAME.
function(cairn_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(cairn_${name} STATIC ${sources})
  target_link_libraries(cairn_${name} PUBLIC cairn_host ${ARGN})
endfunction()

# cairn_subfolder(NAME DEPENDENCY...): the same for the folder NAME below the current one.
function(cairn_subfolder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(cairn_${name} STATIC ${sources})
  target_link_libraries(cairn_${name} PUBLIC cairn_host ${ARGN})
endfunction()

# cairn_guest_library(TARGET NAME): TARGET is loaded into programs, as lib/cairn/libNAME.so.
function(cairn_guest_library target name)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cairn
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    # One translation unit lets the compiler inline the whole of a hot path.
    UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# cairn_tests(NAME DEPENDENCY...): the *_test.cpp files of the current folder as one program.
function(cairn_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE cairn_test_support GTest::gmock_main ${ARGN})
  # Tests spend their time compiling, not running.
  target_compile_options(${name}_tests PRIVATE -O0 -g1)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name} TIMEOUT 300)
endfunction()

# cairn_npm_packages(TARGET FOLDER): a target that installs what FOLDER's lock file names.
function(cairn_npm_packages target folder)
  find_program(NPM npm REQUIRED)
  add_custom_command(OUTPUT ${folder}/node_modules/.package-lock.json
    COMMAND ${NPM} ci --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
    DEPENDS ${folder}/package-lock.json
    WORKING_DIRECTORY ${folder})
  add_custom_target(${target} DEPENDS ${folder}/node_modules/.package-lock.json)
endfunction()
