#include "analysis/java_code.h"

#include "analysis/name_list.h"

namespace cairn {

Relevance java_relevance(std::string_view function, std::string_view file) {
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

std::string_view without_package(std::string_view function) {
  const std::size_t method = function.rfind('.');
  if (method == 0 || method == function.npos) return function;
  return function.substr(function.rfind('.', method - 1) + 1);
}

}  // namespace cairn
