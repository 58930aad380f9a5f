#pragma once

#include <vector>

#include "profile/profile.h"

namespace cairn {

// What all threads of one name allocated.
struct ThreadTotal {
  StringId name = StringId::empty;
  Amount allocated;
};

// The most bytes first. Empty if the profile does not know its threads.
std::vector<ThreadTotal> threads_of(const Process& process);

// Makes one site of those that differ only in their threads.
void merge_threads(Process& process);

}  // namespace cairn
