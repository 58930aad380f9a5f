#include "analysis/diff/call_chains.h"
#include <algorithm>
#include <cctype>
#include "analysis/function_name.h"
#include "analysis/languages/language_rules.h"

namespace cairn {

std::string stable_type_name(std::string_view type) {
  std::string stable;
  for (const char character : without_serial_numbers(type)) {
    if (character == ':' && stable.ends_with(':')) {
      stable.erase(stable.find_last_of("<,(*& ") + 1);
    } else {
      stable += character;
    }
  }
  return stable;
}

NameKey key_of_name(std::string_view name) {
  return name.empty() ? 0 : std::hash<std::string_view>()(name) | NameKey{1} << 63;
}

NameKey combine_keys(NameKey first, NameKey second) {
  for (const NameKey part : {NameKey{1}, second}) {
    first = (first ^ part) * 0x9e3779b97f4a7c15;
    first ^= first >> 32;
  }
  return first;
}

namespace {

struct FunctionFacts {
  NameKey function = 0;
  NameKey unqualified = 0;
  bool is_wrapper = false;
};

FunctionFacts facts_of(std::string_view function, const LanguageRules& rules) {
  const std::string stable = rules.stable_name(function);
  return {key_of_name(stable), key_of_name(rules.unqualified(stable)), rules.is_wrapper(stable)};
}

}  // namespace

CallChains::CallChains(const Profile& profile, const Process& process)
    : blame_(profile), ends_(profile.stacks.size()) {
  describe_places(profile);
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    const Stack& stack = profile.stacks[id];
    End end = ends_[stack.caller];
    for (const PlaceId place : blame_.places_in(stack.frame)) end = after_call_at(place, end);
    const End& outer = ends_[stack.caller];
    end.inner_path =
        combine_keys(end.link == outer.link ? outer.inner_path : 0, index_of(stack.frame) + 1);
    ends_[id] = end;
  }
  forget_cut_stacks(process);
  list_calls(process);
}

void CallChains::describe_places(const Profile& profile) {
  Table<StringId, FunctionFacts> known(profile.strings.size());
  keys_.resize(blame_.places().size());
  relevances_.resize(keys_.size());
  for (const PlaceId id : keys_.ids()) {
    if (id == PlaceId::none) continue;
    const auto& [location, module, offset, language] = blame_.places()[id];
    relevances_[id] = blame_.relevance(id);
    if (location.function == StringId::empty) {
      const NameKey key =
          combine_keys(key_of_name(file_name_of(profile.modules[module].path)), NameKey{1});
      keys_[id] = {key, key, key, offset};
      continue;
    }
    FunctionFacts& facts = known[location.function];
    if (facts.function == 0)
      facts = facts_of(profile.strings[location.function], rules_of(language));
    keys_[id] = {facts.function, facts.unqualified,
                 key_of_name(file_name_of(profile.strings[location.file])), location.line};
    if (facts.is_wrapper) relevances_[id] = std::min(relevances_[id], Relevance::library_allocator);
  }
  // A digest's stacks are chains already, and lack the folders that tell whose code a place is.
  if (profile.digest) std::ranges::fill(relevances_, Relevance::own);
}

CallChains::End CallChains::after_call_at(PlaceId place, End end) {
  const Link outer = links_[end.link];
  if (relevances_[place] < relevances_[outer.place]) {
    return {end.link, end.callee == PlaceId::none ? place : end.callee};
  }
  const bool is_recursive = keys_[place].function == keys_[outer.place].function &&
                            blame_.places()[place].offset == blame_.places()[outer.place].offset;
  const bool is_skipped = is_recursive || relevances_[outer.place] <= Relevance::runtime;
  return {links_.add({is_skipped ? outer.caller : end.link, place})};
}

// If Massif cut a stack off before the code that would be blamed, do not blame the frames that are
// left.
void CallChains::forget_cut_stacks(const Process& process) {
  const auto relevance_at = [&](const Site& site) {
    return relevances_[links_[blamed(site.stack)].place];
  };
  Relevance best = Relevance::unnamed_library;
  for (const Site& site : process.sites) best = std::max(best, relevance_at(site));
  for (const Site& site : process.sites) {
    if (site.is_stack_cut && relevance_at(site) < best) ends_[site.stack] = {};
  }
}

void CallChains::list_calls(const Process& process) {
  std::vector<bool> seen(links_.size());
  for (const Site& site : process.sites) {
    for (LinkId link = blamed(site.stack); link != LinkId::none && !seen[index_of(link)];
         link = links_[link].caller) {
      seen[index_of(link)] = true;
      functions_.insert(keys(link).function);
      files_.insert(keys(link).file);
      calls_.insert(combine_keys(keys(links_[link].caller).function, keys(link).function));
    }
  }
}

Table<StackId, NameKey> CallChains::path_keys(
    const Profile& profile, const tsl::robin_map<NameKey, NameKey>& new_names) const {
  Table<StackId, NameKey> paths(profile.stacks.size());
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    NameKey path = paths[profile.stacks[id].caller];
    for (const PlaceId place : blame_.places_in(profile.stacks[id].frame)) {
      const auto renamed = new_names.find(keys_[place].function);
      path =
          combine_keys(path, renamed == new_names.end() ? keys_[place].function : renamed->second);
    }
    paths[id] = path;
  }
  return paths;
}

}  // namespace cairn
