#pragma once

#include <tsl/robin_set.h>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "analysis/blame.h"
#include "profile/profile.h"

namespace cairn {

// A type's name without serial numbers, and without the namespaces that it may move between.
std::string stable_type_name(std::string_view type);

// A hash, by which two profiles' names are compared. It is 0 only for the empty name.
using NameKey = std::uint64_t;
NameKey key_of_name(std::string_view name);
NameKey combine_keys(NameKey first, NameKey second);

enum class LinkId : std::uint32_t { none = 0 };

// A place that could be blamed, and the nearest other function outside it that could be.
struct Link {
  LinkId caller = LinkId::none;
  PlaceId place = PlaceId::none;
};

// A place, in terms that last from one build to the next. For an address without a name, the
// module stands for the function and the file, and the offset for the line.
struct PlaceKeys {
  NameKey function = 0;
  NameKey unqualified = 0;
  NameKey file = 0;
  std::uint64_t line = 0;
};

// The stacks of a process, reduced to the code that the user would recognise. The standard
// library, recursion and wrappers such as xmalloc are left out, and inlining makes no difference.
class CallChains {
 public:
  CallChains(const Profile& profile, const Process& process);

  LinkId blamed(StackId stack) const { return ends_[stack].link; }
  PlaceId callee(StackId stack) const { return ends_[stack].callee; }  // Of the blamed place.
  // A hash of the frames from the blamed one to the allocator.
  NameKey inner_path(StackId stack) const { return ends_[stack].inner_path; }
  const Link& operator[](LinkId link) const { return links_[link]; }
  const CodePlace& place(LinkId link) const { return blame_.places()[links_[link].place]; }
  const PlaceKeys& keys(PlaceId place) const { return keys_[place]; }
  const PlaceKeys& keys(LinkId link) const { return keys_[links_[link].place]; }

  // Whether the process's chains have it.
  bool has_function(NameKey function) const { return functions_.contains(function); }
  bool has_file(NameKey file) const { return files_.contains(file); }
  bool has_call(NameKey caller, NameKey callee) const {
    return calls_.contains(combine_keys(caller, callee));
  }

  // For each stack, a hash of all its functions, under their new names.
  Table<StackId, NameKey> path_keys(const Profile& profile,
                                    const tsl::robin_map<NameKey, NameKey>& new_names) const;

 private:
  struct End {
    LinkId link = LinkId::none;
    PlaceId callee = PlaceId::none;
    NameKey inner_path = 0;
  };

  void describe_places(const Profile& profile);
  End after_call_at(PlaceId place, End end);
  void forget_cut_stacks(const Process& process);
  void list_calls(const Process& process);

  Blame blame_;
  Table<PlaceId, PlaceKeys> keys_;
  Table<PlaceId, Relevance> relevances_;
  Table<LinkId, Link> links_{1};
  Table<StackId, End> ends_;
  tsl::robin_set<NameKey> functions_;
  tsl::robin_set<NameKey> files_;
  tsl::robin_set<NameKey> calls_;
};

}  // namespace cairn
