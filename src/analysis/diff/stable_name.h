#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace cairn {

// A function's name without what a rebuild or another compiler may change: its parameters, its
// template arguments, and the numbers of lambdas and of generated classes.
std::string stable_function_name(std::string_view function, Subject subject);

// A type's name without those numbers, and without the namespaces that it may move between.
std::string stable_type_name(std::string_view type);

// Any name without those numbers.
std::string without_serial_numbers(std::string_view name);

// The last part of a stable name, which is all that Massif gives for an inlined call.
std::string_view unqualified(std::string_view function, Subject subject);

// A hash, by which two profiles' names are compared. It is 0 only for the empty name.
using NameKey = std::uint64_t;
NameKey key_of_name(std::string_view name);
NameKey combine_keys(NameKey first, NameKey second);

}  // namespace cairn
