# The JVMTI agent. It needs a JDK's headers, of version 11 or later; without them it is left out.
find_program(CAIRN_JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin)
file(REAL_PATH "${CAIRN_JAVAC}" javac)
cmake_path(GET javac PARENT_PATH jdk_programs)
find_path(CAIRN_JDK_HEADERS jvmti.h
  HINTS $ENV{JAVA_HOME}/include ${jdk_programs}/../include /usr/lib/jvm/default-java/include)
if(CAIRN_JDK_HEADERS)
  file(STRINGS ${CAIRN_JDK_HEADERS}/jvmti.h has_sampling REGEX SetHeapSamplingInterval)
endif()
if(NOT has_sampling)
  unset(CAIRN_JDK_HEADERS CACHE)
  message(STATUS "No JDK of version 11 or later was found, so there will be no `cairn run --jvm`")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS
  ../base/find_object.cpp ../base/loaded_object.cpp ../base/system.cpp ../session/*.cpp *.cpp ${CAIRN_ARCH}/jvm/*.cpp)
add_library(cairn_jvm_agent MODULE ${sources} ${PROJECT_SOURCE_DIR}/src/base/plain_text.cpp)
target_include_directories(cairn_jvm_agent SYSTEM PRIVATE
  ${CAIRN_JDK_HEADERS} ${CAIRN_JDK_HEADERS}/linux)
target_link_libraries(cairn_jvm_agent PRIVATE cairn_guest fmt::fmt-header-only tsl::robin_map
  cairn_runtime)
target_compile_options(cairn_jvm_agent PRIVATE -O2 -fno-plt -ffunction-sections -Wno-restrict
  $<$<CXX_COMPILER_ID:Clang>:-Wno-unknown-warning-option>)
# It brings its own C++ runtime, hidden: a JVM may have another, and the file can be copied alone.
target_link_options(cairn_jvm_agent PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections LINKER:-z,defs LINKER:-z,nodelete)
cairn_guest_library(cairn_jvm_agent cairn-jvm)
