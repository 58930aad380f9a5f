#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/blame.h"

namespace cairn {

// `HashMap$Node[]` for `java.util.HashMap$Node[]`. Native types are short as they are.
std::string_view brief_type_name(Subject subject, std::string_view type);

// The names and places of a page, from any number of profiles, which must outlive it. An id costs
// nothing: the page gets only what has been given a number.
class CodeTable {
 public:
  // Stands for calls, and for types, that were pruned.
  static constexpr PlaceId kPrunedPlace{1};
  static constexpr StringId kPrunedType{1};

  explicit CodeTable(Subject subject);

  PlaceId intern(const Profile& profile, const CodePlace& place);
  // Beside Python, whose code a native place is depends on its stacks, which the blame has seen.
  void rank_by(const Profile& profile, const Blame& blame);
  StringId intern_type(std::string_view type) { return types_.intern(type); }
  std::size_t place_count() const { return places_.size(); }
  std::size_t type_count() const { return types_.size(); }

  std::uint32_t number_of(PlaceId place);
  std::uint32_t number_of(const Profile& profile, const CodePlace& place) {
    return place == CodePlace() ? 0 : number_of(intern(profile, place));
  }
  std::uint32_t number_of(StringId type);

  // CodeData in web/src/data.ts, without sources.
  nlohmann::json to_json();

  // A numbered place in the user's own code, whose line is known.
  struct OwnLine {
    std::uint32_t number = 0;
    std::size_t path = 0;  // The number of its file.
    CodePlace place;
  };
  std::vector<OwnLine> own_lines_of(const Profile& profile);

 private:
  struct Entry {
    const Profile* profile = nullptr;
    CodePlace place;
    std::uint32_t number = 0;
    std::optional<Relevance> ranked;

    Relevance relevance() const { return ranked ? *ranked : relevance_of(*profile, place); }
  };
  using Key = std::tuple<StringId, StringId, std::uint32_t, ModuleId, std::uint64_t, const void*>;

  std::uint32_t number_of_name(std::string_view whole, std::string_view brief);

  Subject subject_;
  std::map<Key, PlaceId> ids_;
  Table<PlaceId, Entry> places_{2};
  std::vector<PlaceId> numbered_{PlaceId::none, kPrunedPlace};
  StringTable types_;
  StringTable paths_;
  StringTable whole_names_;
  std::vector<std::string> short_names_;
};

}  // namespace cairn
