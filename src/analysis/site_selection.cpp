#include "analysis/site_selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/plain_text.h"

namespace cairn {
namespace {

constexpr std::string_view kUnlistedName = "(not listed)";

std::string searchable(std::string_view text) {
  std::string lower = printable(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

// Whether the text is any number of these qualifiers, each after an @.
bool is_made_of(std::string_view text, const std::vector<std::string>& qualifiers) {
  return text.empty() ||
         (text[0] == '@' && std::ranges::any_of(qualifiers, [&](const std::string& qualifier) {
            return text.substr(1).starts_with(qualifier) &&
                   is_made_of(text.substr(1 + qualifier.size()), qualifiers);
          }));
}

class SiteSelector {
 public:
  SiteSelector(const Profile& profile, const SiteSelection& selection)
      : profile_(profile),
        selection_(selection),
        blame_(profile),
        wanted_(searchable(selection.search)),
        stack_has_text_(profile.stacks.size()) {
    if (wanted_.empty()) return;
    std::vector<bool> place_has_text;
    for (const PlaceId place : blame_.places().ids()) {
      place_has_text.push_back(place != PlaceId::none && has_text(blame_.places()[place]));
    }
    for (const StackId id : profile.stacks.ids()) {
      if (id == StackId::empty) continue;
      const Stack& stack = profile.stacks[id];
      stack_has_text_[index_of(id)] =
          stack_has_text_[index_of(stack.caller)] ||
          std::ranges::any_of(blame_.places_in(stack.frame),
                              [&](PlaceId place) { return place_has_text[index_of(place)]; });
    }
  }

  bool selects(const Site& site) {
    const std::string type = printable(profile_.strings[site.type]);
    const PlaceId blamed = blame_[site.stack].blamed;
    if (selection_.type && *selection_.type != type) return false;
    if (selection_.line &&
        !(selection_.line->empty() ? blamed == PlaceId::none : names(*selection_.line, blamed))) {
      return false;
    }
    return (wanted_.empty() || stack_has_text_[index_of(site.stack)] || has_text(type)) &&
           (selection_.path.empty() || follows_path(site.stack, type));
  }

 private:
  bool has_text(std::string_view text) const {
    return searchable(text).find(wanted_) != std::string::npos;
  }

  bool has_text(const CodePlace& place) const {
    if (has_text(name_of(profile_, place)) || has_text(brief_name_of(profile_, place))) return true;
    const std::string_view file = profile_.strings[place.location.file];
    std::string_view path = file.empty() ? profile_.modules[place.module].path : file;
    if (wanted_.find('/') == std::string::npos) path = file_name_of(path);
    // A line number must be whole, so that a.c:4 does not find a.c:42.
    return has_text(path) ||
           (!file.empty() && wanted_.find(':') != std::string::npos &&
            searchable(fmt::format("{}:{}", path, place.location.line)).ends_with(wanted_));
  }

  bool names(std::string_view text, PlaceId id) {
    const auto [entry, is_new] = named_.try_emplace({text.data(), id});
    if (!is_new) return entry->second;
    if (id == PlaceId::none) return entry->second = text == kUnlistedName;
    const CodePlace& place = blame_.places()[id];
    const std::string name = printable(name_of(profile_, place));
    if (!text.starts_with(name)) return false;
    const std::string file = printable(profile_.strings[place.location.file]);
    const std::string module = printable(profile_.modules[place.module].path);
    std::vector<std::string> qualifiers = {module, std::string(file_name_of(module))};
    for (const std::string_view path : {std::string_view(file), file_name_of(file)}) {
      qualifiers.emplace_back(path);
      qualifiers.push_back(fmt::format("{}:{}", path, place.location.line));
    }
    return entry->second = is_made_of(text.substr(name.size()), qualifiers);
  }

  // Outermost first. Of a run of places that say less than their caller does, only the one that it
  // called is kept.
  std::vector<PlaceId> shown_places(StackId stack) const {
    std::vector<PlaceId> places;
    for (StackId id = stack; id != StackId::empty; id = profile_.stacks[id].caller) {
      const std::vector<PlaceId>& in_frame = blame_.places_in(profile_.stacks[id].frame);
      places.insert(places.end(), in_frame.rbegin(), in_frame.rend());
    }
    std::ranges::reverse(places);
    std::vector<PlaceId> shown;
    Relevance level = Relevance::none;
    bool is_in_library = false;
    for (const PlaceId place : places) {
      const Relevance here = blame_.relevance(place);
      if (selection_.has_library_frames) {
        shown.push_back(place);
      } else if (here != Relevance::none) {
        if (here >= level || !is_in_library) shown.push_back(place);
        is_in_library = here < level;
        level = std::max(level, here);
      }
    }
    if (shown.empty()) shown.push_back(blame_[stack].blamed);
    return shown;
  }

  bool follows_path(StackId stack, const std::string& type) {
    const std::vector<PlaceId> places = shown_places(stack);
    const std::size_t frames = places.size() + (type.empty() ? 0 : 1);
    if (selection_.path.size() > frames) return false;
    for (std::size_t step = 0; step < selection_.path.size(); ++step) {
      const std::string& text = selection_.path[step];
      const std::size_t frame = selection_.is_bottom_up ? frames - 1 - step : step;
      const bool is_named = frame < places.size() ? names(text, places[frame])
                                                  : text == type || text == type + "@type";
      if (!is_named) return false;
    }
    return true;
  }

  const Profile& profile_;
  const SiteSelection& selection_;
  Blame blame_;
  std::string wanted_;
  std::vector<bool> stack_has_text_;
  std::map<std::pair<const char*, PlaceId>, bool> named_;  // By a text of the selection.
};

}  // namespace

std::vector<bool> select_sites(const Profile& profile, const Process& process,
                               const SiteSelection& selection) {
  std::vector<bool> selected(process.sites.size(), true);
  if (selection.is_everything()) return selected;
  SiteSelector selector(profile, selection);
  for (const SiteId site : process.sites.ids()) {
    selected[index_of(site)] = selector.selects(process.sites[site]);
  }
  return selected;
}

}  // namespace cairn
