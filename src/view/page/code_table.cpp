#include "view/page/code_table.h"

#include <nlohmann/json.hpp>

#include "analysis/languages/language_rules.h"
#include "analysis/python_code.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

constexpr std::string_view kPrunedName = "(pruned)";

nlohmann::json printable_texts(const StringTable& strings) {
  nlohmann::json texts = nlohmann::json::array();
  for (std::size_t index = 0; index < strings.size(); ++index) {
    texts.push_back(printable(strings[static_cast<StringId>(index)]));
  }
  return texts;
}

}  // namespace

std::string_view brief_type_name(Subject subject, std::string_view type) {
  return rules_of(kSubjects[index_of(subject)].type_language).brief_type_name(type);
}

CodeTable::CodeTable(Subject subject) : subject_(subject), short_names_{"(not listed)"} {
  types_.intern(kPrunedName);
  places_[kPrunedPlace].number = 1;
}

PlaceId CodeTable::intern(const Profile& profile, const CodePlace& place) {
  const auto& [function, file, line] = place.location;
  const auto [entry, is_new] =
      ids_.try_emplace({function, file, line, place.module, place.offset, &profile});
  if (is_new) entry->second = places_.add({&profile, place});
  return entry->second;
}

void CodeTable::rank_by(const Profile& profile, const Blame& blame) {
  if (!has_python_frames(profile)) return;
  for (const PlaceId id : blame.places().ids()) {
    if (id != PlaceId::none)
      places_[intern(profile, blame.places()[id])].ranked = blame.relevance(id);
  }
}

std::uint32_t CodeTable::number_of(PlaceId place) {
  std::uint32_t& number = places_[place].number;
  if (number == 0 && place != PlaceId::none) {
    number = static_cast<std::uint32_t>(numbered_.size());
    numbered_.push_back(place);
  }
  return number;
}

std::uint32_t CodeTable::number_of(StringId type) {
  return number_of_name(types_[type], brief_type_name(subject_, types_[type]));
}

std::uint32_t CodeTable::number_of_name(std::string_view whole, std::string_view brief) {
  const std::size_t number = index_of(whole_names_.intern(whole));
  if (number == short_names_.size()) short_names_.push_back(printable(brief));
  return static_cast<std::uint32_t>(number);
}

nlohmann::json CodeTable::to_json() {
  std::vector<std::size_t> name{0, number_of(kPrunedType)};
  std::vector<std::size_t> file(2);
  std::vector<std::size_t> line(2);
  std::vector<std::size_t> module(2);
  std::vector<std::size_t> relevance(2);
  for (const PlaceId id : numbered_) {
    const auto& [profile, place, number, ranked] = places_[id];
    if (profile == nullptr) continue;
    const StringId path = paths_.intern(profile->strings[place.location.file]);
    const Relevance kind = places_[id].relevance();
    name.push_back(number_of_name(name_of(*profile, place), brief_name_of(*profile, place)));
    file.push_back(index_of(path));
    line.push_back(place.location.line);
    module.push_back(index_of(paths_.intern(profile->modules[place.module].path)));
    relevance.push_back(index_of(kind));
  }
  nlohmann::json whole = printable_texts(whole_names_);
  whole[0] = short_names_[0];
  return {{"names", {{"whole", std::move(whole)}, {"short", short_names_}}},
          {"paths", printable_texts(paths_)},
          {"places",
           {{"name", name},
            {"file", file},
            {"line", line},
            {"module", module},
            {"relevance", relevance}}},
          {"sources", nullptr}};
}

std::vector<CodeTable::OwnLine> CodeTable::own_lines_of(const Profile& profile) {
  std::vector<OwnLine> lines;
  for (const PlaceId id : numbered_) {
    const auto& [owner, place, number, ranked] = places_[id];
    if (owner != &profile || place.location.line == 0) continue;
    if (places_[id].relevance() != Relevance::own) continue;
    lines.push_back({number, index_of(paths_.intern(profile.strings[place.location.file])), place});
  }
  return lines;
}

}  // namespace cairn
