#include "guest/jvm/java_names.h"

#include <algorithm>
#include <span>

#include "guest/jvm/failed_call.h"

namespace cairn::jvm {
namespace {

std::string_view primitive_name(char code) {
  switch (code) {
    case 'B': return "byte";
    case 'C': return "char";
    case 'D': return "double";
    case 'F': return "float";
    case 'I': return "int";
    case 'J': return "long";
    case 'S': return "short";
    default: return "boolean";
  }
}

// A hidden class ends in ".0x00007f…" since JDK 15, and before that in "/" and a number.
std::string_view without_hidden_suffix(std::string_view name) {
  const std::size_t last = name.find_last_of("./");
  const bool is_hidden =
      last != name.npos &&
      (name[last] == '.' || name.find_first_not_of("0123456789", last + 1) == name.npos);
  return is_hidden ? name.substr(0, last) : name;
}

std::uint32_t line_of(jvmtiEnv& jvmti, const jvmtiFrameInfo& frame) {
  Answer<jvmtiLineNumberEntry> table(jvmti);
  jint count = 0;
  const jvmtiError error = jvmti.GetLineNumberTable(frame.method, &count, table.address());
  if (error == JVMTI_ERROR_ABSENT_INFORMATION || error == JVMTI_ERROR_NATIVE_METHOD) return 0;
  require(error, "GetLineNumberTable");
  // The table is in no particular order. A compiled method's entry has the location -1.
  const jlocation location = std::max<jlocation>(frame.location, 0);
  jvmtiLineNumberEntry best{-1, 0};
  for (const jvmtiLineNumberEntry& entry : std::span(table.get(), count)) {
    if (entry.start_location <= location && entry.start_location > best.start_location)
      best = entry;
  }
  return best.line_number;
}

}  // namespace

std::string name_of_class(jvmtiEnv& jvmti, jclass type) {
  Answer<char> answer(jvmti);
  require(jvmti.GetClassSignature(type, answer.address(), nullptr), "GetClassSignature");
  const std::string_view signature = answer.text();
  const std::size_t dimensions = signature.find_first_not_of('[');
  if (dimensions == signature.npos) return "";
  const std::string_view element = signature.substr(dimensions);
  std::string name(element.starts_with('L')
                       ? without_hidden_suffix(element.substr(1, element.size() - 2))
                       : primitive_name(element.front()));
  std::ranges::replace(name, '/', '.');
  for (std::size_t count = 0; count < dimensions; ++count) name += "[]";
  return name;
}

FrameName name_of_frame(jvmtiEnv& jvmti, JNIEnv& jni, const jvmtiFrameInfo& frame) {
  jclass owner = nullptr;
  const jvmtiError error = jvmti.GetMethodDeclaringClass(frame.method, &owner);
  // A method that was redefined while it ran may have lost its id.
  if (error == JVMTI_ERROR_INVALID_METHODID) return {};
  require(error, "GetMethodDeclaringClass");
  Answer<char> method(jvmti);
  Answer<char> file(jvmti);
  require(jvmti.GetMethodName(frame.method, method.address(), nullptr, nullptr), "GetMethodName");
  const jvmtiError file_error = jvmti.GetSourceFileName(owner, file.address());
  if (file_error != JVMTI_ERROR_ABSENT_INFORMATION) require(file_error, "GetSourceFileName");
  FrameName name{name_of_class(jvmti, owner).append(".").append(method.text()),
                 std::string(file.text()), line_of(jvmti, frame)};
  jni.DeleteLocalRef(owner);
  return name;
}

}  // namespace cairn::jvm
