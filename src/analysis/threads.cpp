#include "analysis/threads.h"

#include <algorithm>
#include <map>

#include "analysis/stack_rewriting.h"

namespace cairn {

std::vector<ThreadTotal> threads_of(const Process& process) {
  std::map<StringId, Amount> by_name;
  for (const Site& site : process.sites) {
    if (site.allocated.blocks != 0) by_name[site.thread] += site.allocated;
  }
  std::vector<ThreadTotal> threads;
  if (by_name.size() == by_name.count(StringId::empty)) return threads;
  threads.reserve(by_name.size());
  for (const auto& [name, allocated] : by_name) threads.push_back({name, allocated});
  std::ranges::stable_sort(threads, std::greater(),
                           [](const ThreadTotal& thread) { return thread.allocated.bytes; });
  return threads;
}

void merge_threads(Process& process) {
  if (threads_of(process).size() < 2) return;
  rewrite_sites(process, [](Site& site) {
    site.thread = StringId::empty;
    return true;
  });
}

}  // namespace cairn
