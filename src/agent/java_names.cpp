#include "agent/java_names.h"

#include <algorithm>
#include <span>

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
  if (jvmti.GetLineNumberTable(frame.method, &count, table.address()) != JVMTI_ERROR_NONE) return 0;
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
  jvmti.GetClassSignature(type, answer.address(), nullptr);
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
  if (jvmti.GetMethodDeclaringClass(frame.method, &owner) != JVMTI_ERROR_NONE) return {};
  Answer<char> method(jvmti);
  Answer<char> file(jvmti);
  jvmti.GetMethodName(frame.method, method.address(), nullptr, nullptr);
  jvmti.GetSourceFileName(owner, file.address());
  FrameName name{name_of_class(jvmti, owner).append(".").append(method.text()),
                 std::string(file.text()), line_of(jvmti, frame)};
  jni.DeleteLocalRef(owner);
  return name;
}

}  // namespace cairn::jvm
