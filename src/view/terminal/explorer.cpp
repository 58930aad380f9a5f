// What the explorer's keys do. explorer_screen.cpp draws it.

#include "view/terminal/explorer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "analysis/totals.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

bool contains_in_any_case(std::string_view text, std::string_view part) {
  const auto are_alike = [](unsigned char one, unsigned char other) {
    return std::tolower(one) == std::tolower(other);
  };
  return std::search(text.begin(), text.end(), part.begin(), part.end(), are_alike) != text.end();
}

// A whole name has the parameters' types too, which are not what a row shows.
Table<PlaceId, std::uint8_t> places_containing(const Profile& profile, const FoldedStacks& stacks,
                                               std::string_view text) {
  const Table<PlaceId, CodePlace>& places = stacks.blame().places();
  Table<PlaceId, std::uint8_t> found(places.size());
  // Shortening a name is slow, and most lack even the first word.
  const std::string_view word = text.substr(0, text.find_first_of(":<>"));
  for (const PlaceId id : places.ids()) {
    if (id == PlaceId::none) continue;
    found[id] = found[stacks.function_of(id)];
    if (stacks.function_of(id) != id) continue;
    const std::string_view whole = profile.strings[places[id].location.function];
    if (!whole.empty() && !word.empty() && !contains_in_any_case(whole, word)) continue;
    found[id] = contains_in_any_case(brief_name_of(profile, places[id]), text) ? 1 : 0;
  }
  return found;
}

// The letters that vi and less have for the arrows.
Key with_vi_keys(Key key) {
  if (key.is('k')) return {Key::up};
  if (key.is('j')) return {Key::down};
  if (key.is('h')) return {Key::left};
  if (key.is('l')) return {Key::right};
  return key.is(' ') ? Key{Key::page_down} : key;
}

TreeSubject at_end_of(const Process& process, TreeMeasure measure) {
  return {measure, process.timeline.size() - 1};
}

}  // namespace

Explorer::Explorer(const Profile& profile, const Process& process, const FoldedStacks& stacks,
                   const TreeSubject& subject, TreeDirection direction,
                   Table<PlaceId, std::uint8_t> starts)
    : profile_(profile),
      process_(process),
      subject_(subject),
      tree_(stacks, values_of_sites(profile, process, subject)),
      usual_starts_(std::move(starts)) {
  if (!profile.warnings.empty()) message_ = "Warning: " + printable(profile.warnings.front());
  restart(direction);
}

Explorer::Explorer(const Profile& profile, const Process& process, const FoldedStacks& stacks,
                   const Explorer& earlier)
    : profile_(profile),
      process_(process),
      subject_(at_end_of(process, earlier.subject_.measure)),
      tree_(stacks, values_of_sites(profile, process, subject_)),
      search_(earlier.search_),
      typed_(earlier.typed_),
      message_(earlier.message_),
      page_(earlier.page_),
      first_row_(earlier.first_row_),
      first_page_line_(earlier.first_page_line_) {
  if (!search_.empty()) found_ = places_containing(profile, stacks, search_);
  tree_.start(earlier.tree_.direction(), found_);
  outline_.copy_from(
      earlier.outline_, [&](NodeId node) { return earlier.name_for_path(node); },
      [&](NodeId node) { return name_for_path(node); });
}

std::string Explorer::name_for_path(NodeId node) const {
  const CodePlace& place = tree_.stacks().blame().places()[tree_[node].place];
  const bool is_by_line = tree_.direction() == TreeDirection::bottom_up;
  return fmt::format("{}\n{}", name_of(profile_, place), is_by_line ? place.location.line : 0);
}

bool Explorer::is_at_end() const {
  return !subject_.since && subject_.snapshot + 1 == process_.timeline.size();
}

Explorer::Outcome Explorer::press(Key key) {
  if (key.kind == Key::interrupt) return Outcome::quit;
  if (key.kind == Key::none || key.kind == Key::redraw) return Outcome::stay;
  message_.clear();
  if (page_ == Page::search) {
    press_on_search(key);
  } else if (key.is('q') || key.is('Q')) {
    return Outcome::quit;
  } else if (page_ == Page::tree) {
    return press_on_tree(with_vi_keys(key));
  } else {
    scroll_page(with_vi_keys(key));
  }
  return Outcome::stay;
}

Explorer::Outcome Explorer::press_on_tree(Key key) {
  const auto page = static_cast<std::ptrdiff_t>(rows_per_page_);
  first_page_line_ = 0;
  switch (key.kind) {
    case Key::up: outline_.move_by(-1); break;
    case Key::down: outline_.move_by(1); break;
    case Key::page_up: outline_.move_by(-page); break;
    case Key::page_down: outline_.move_by(page); break;
    case Key::home: outline_.move_by(-std::ssize(outline_.rows())); break;
    case Key::end: outline_.move_by(std::ssize(outline_.rows())); break;
    case Key::right: outline_.go_in(); break;
    case Key::left: outline_.go_out(); break;
    case Key::enter: page_ = outline_.rows().empty() ? Page::tree : Page::details; break;
    case Key::escape:
      if (search_.empty()) return Outcome::back;
      search_for("");
      break;
    case Key::character: press_letter(key.byte); break;
    default: break;
  }
  return Outcome::stay;
}

void Explorer::press_letter(char letter) {
  switch (letter) {
    case '?': page_ = Page::help; break;
    case '/':
      page_ = Page::search;
      typed_.clear();
      break;
    case 'd':
    case '\t':
      restart(tree_.direction() == TreeDirection::top_down ? TreeDirection::bottom_up
                                                           : TreeDirection::top_down);
      break;
    case 'm': next_measure(); break;
    case '[':
    case ',': step_moment(-1); break;
    case ']':
    case '.': step_moment(1); break;
    case 'p': go_to(peak_with_breakdown(process_).value_or(subject_.snapshot), false); break;
    case 'e': {
      std::size_t last = process_.timeline.size() - 1;
      while (!process_.timeline[last].has_breakdown) --last;
      go_to(last, process_.ending.kind != Ending::Kind::running);
      break;
    }
    case 'r':
      if (is_single_moment(profile_, process_)) {
        message_ = "This file has one moment, and so no range";
        break;
      }
      subject_.since = subject_.since ? std::nullopt : std::optional(subject_.snapshot);
      if (subject_.since) message_ = "The range starts here. Move its end with ] or e";
      go_to(subject_.snapshot, subject_.leaves_out_runtime);
      break;
    default: message_ = "That key does nothing; ? lists the keys";
  }
}

void Explorer::press_on_search(Key key) {
  constexpr std::size_t kLongestSearch = 200;
  if (key.kind == Key::character && typed_.size() < kLongestSearch) typed_ += key.byte;
  if (key.kind == Key::backspace) {
    // A character's further bytes go with it.
    while (typed_.size() > 1 && (typed_.back() & 0xc0) == 0x80) typed_.pop_back();
    if (!typed_.empty()) typed_.pop_back();
  }
  if (key.kind == Key::enter) search_for(typed_);
  if (key.kind == Key::enter || key.kind == Key::escape) page_ = Page::tree;
}

// Drawing the page keeps this within its length.
void Explorer::scroll_page(Key key) {
  const std::size_t step = key.kind == Key::up || key.kind == Key::down ? 1 : rows_per_page_;
  if (key.kind == Key::up || key.kind == Key::page_up) {
    first_page_line_ -= std::min(first_page_line_, step);
  } else if (key.kind == Key::down || key.kind == Key::page_down) {
    first_page_line_ += step;
  } else {
    page_ = Page::tree;
  }
}

void Explorer::search_for(const std::string& text) {
  Table<PlaceId, std::uint8_t> found;
  if (!text.empty()) {
    found = places_containing(profile_, tree_.stacks(), text);
    const auto is_found = [&](const FoldedStacks::Call& call) { return found[call.place] != 0; };
    if (std::ranges::none_of(tree_.stacks().calls(), is_found)) {
      const bool is_folded = std::ranges::count(found, 1) != 0;
      message_ = fmt::format("No row has \"{}\"{}", printable(text),
                             is_folded ? "; cairn tree --all-frames would show it" : "");
      return;
    }
  }
  search_ = text;
  found_ = std::move(found);
  restart(tree_.direction());
}

void Explorer::restart(TreeDirection direction) {
  tree_.start(direction, search_.empty() ? usual_starts_ : found_);
  outline_.reset();
  details_.reset();
}

void Explorer::revalue() {
  tree_.set_values(values_of_sites(profile_, process_, subject_));
  outline_.refresh();
  details_.reset();
}

void Explorer::next_measure() {
  constexpr std::size_t kMeasures = index_of(TreeMeasure::allocations) + 1;
  const TreeMeasure before = subject_.measure;
  do {
    subject_.measure = static_cast<TreeMeasure>((index_of(subject_.measure) + 1) % kMeasures);
  } while (!has_measure(profile_, subject_.measure));
  if (subject_.measure == before) message_ = "This profile has only live bytes";
  revalue();
}

void Explorer::step_moment(int step) {
  const auto has_next = [&](std::size_t index) {
    return step < 0 ? index > subject_.since.value_or(0) : index + 1 < process_.timeline.size();
  };
  for (std::size_t index = subject_.snapshot; has_next(index);) {
    index = step < 0 ? index - 1 : index + 1;
    if (process_.timeline[index].has_breakdown) return go_to(index, false);
  }
  message_ = step < 0 ? "There is no earlier snapshot" : "There is no later snapshot";
}

void Explorer::go_to(std::size_t snapshot, bool is_exit) {
  // Only what is live has moments.
  if (!is_live(subject_.measure)) subject_.measure = TreeMeasure::live_bytes;
  if (subject_.since > snapshot) subject_.since.reset();
  subject_.snapshot = snapshot;
  subject_.leaves_out_runtime = is_exit;
  revalue();
}

const RowDetails& Explorer::details() {
  const NodeId node = outline_.selected_node();
  if (details_ && details_node_ == node) return *details_;
  details_node_ = node;
  return details_.emplace(profile_, process_, tree_, node);
}

}  // namespace cairn
