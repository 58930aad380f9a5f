// Methods of a JVM, whether they are written in Java or in another of its languages.

#include "analysis/function_name.h"
#include "analysis/languages/language_rules.h"
#include "base/name_list.h"

namespace cairn {
namespace {

// A Java frame has no module, so its package has to tell whose code it is.
Relevance java_relevance(const Profile& profile, const CodePlace& place) {
  const std::string_view function = profile.strings[place.location.function];
  const std::string_view file = profile.strings[place.location.file];
  // The class that the JVM makes for a lambda only passes the call on.
  const bool is_generated = file.empty() && contains_any(function, {"$$Lambda", "$Proxy"});
  if (is_generated || starts_with_any(function, {"java.", "jdk.internal.", "sun.", "kotlin.",
                                                 "scala.", "clojure.lang.", "org.jruby.util."})) {
    return Relevance::runtime;
  }
  const bool is_library = starts_with_any(function, {"javax.",
                                                     "jakarta.",
                                                     "jdk.",
                                                     "com.sun.",
                                                     "kotlinx.",
                                                     "clojure.",
                                                     "groovy.",
                                                     "org.codehaus.",
                                                     "org.jruby.",
                                                     "org.joni.",
                                                     "org.jcodings.",
                                                     "org.python.",
                                                     "org.graalvm.",
                                                     "org.apache.",
                                                     "org.eclipse.",
                                                     "org.springframework.",
                                                     "org.hibernate.",
                                                     "org.junit.",
                                                     "org.gradle.",
                                                     "org.slf4j.",
                                                     "org.objectweb.",
                                                     "ch.qos.logback.",
                                                     "com.fasterxml.",
                                                     "com.google.common.",
                                                     "com.google.gson.",
                                                     "com.google.protobuf.",
                                                     "io.netty.",
                                                     "io.grpc.",
                                                     "it.unimi.dsi."});
  return is_library ? Relevance::library : Relevance::own;
}

// `ArrayList.grow` for `java.util.ArrayList.grow`.
std::string without_package(std::string_view function) {
  const std::size_t method = function.rfind('.');
  const bool has_class = method != 0 && method != function.npos;
  return std::string(has_class ? function.substr(function.rfind('.', method - 1) + 1) : function);
}

// The dots after a dollar sign, as in a lambda's class, belong to no package.
std::string_view class_without_package(std::string_view type) {
  return type.substr(type.rfind('.', type.find('$')) + 1);
}

}  // namespace

const LanguageRules& java_rules() {
  static constexpr LanguageRules kRules{
      .relevance = java_relevance,
      .short_name = [](std::string_view function) { return std::string(function); },
      .brief_name = without_package,
      .brief_type_name = class_without_package,
      .stable_name = without_serial_numbers,
      .is_wrapper = [](std::string_view) { return false; },
      .scope_separator = '.',
      .is_machine_code = false,
  };
  return kRules;
}

}  // namespace cairn
