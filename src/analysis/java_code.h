#pragma once

#include <string_view>

#include "analysis/code_place.h"

namespace cairn {

// A Java frame has no module, so its package has to tell whose code it is.
Relevance java_relevance(std::string_view function, std::string_view file);

// `ArrayList.grow` for `java.util.ArrayList.grow`.
std::string_view without_package(std::string_view function);

}  // namespace cairn
