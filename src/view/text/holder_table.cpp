#include "view/text/holder_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/plain_text.h"
#include "view/text/findings.h"
#include "view/text/place_text.h"
#include "view/text/units.h"

namespace cairn {
namespace {

using Cut = std::string(std::string_view, std::size_t);

// "called by parse 80%, load 15%", with as many names as fit. `describe` gives a name and its
// bytes.
template <class Item, class Describe>
std::string list_items(std::string_view lead, const std::vector<Item>& items, std::uint64_t whole,
                       std::size_t room, Cut cut, Describe describe) {
  std::string list;
  for (const Item& item : items) {
    const auto [name, bytes] = describe(item);
    if (bytes < whole / 100) break;
    const std::string percent =
        bytes >= whole - whole / 100 ? "" : " " + format_share(bytes, whole);
    if (list.empty()) {
      const std::size_t taken = std::min(room, lead.size() + percent.size());
      list = fmt::format("{}{}{}", lead, cut(name, room - taken), percent);
      continue;
    }
    const std::string longer = fmt::format("{}, {}{}", list, name, percent);
    if (columns_of(longer) > room) break;
    list = longer;
  }
  return list;
}

// What the holder allocates, how, and for whom. The callers get room before the library's
// functions.
std::string context_of(const Profile& profile, const Holder& holder, std::size_t room) {
  constexpr std::size_t kLeastColumns = 24;
  const std::string types = list_types(profile, holder.types, holder.live.bytes, room);
  std::size_t left = room - (types.empty() ? 0 : std::min(room, columns_of(types) + 2));
  const auto take = [&](std::string_view lead, const std::vector<Share>& shares) {
    const auto list = [&](std::size_t columns) {
      return list_items(lead, shares, holder.live.bytes, columns, keep_end,
                        [&](const Share& share) {
                          return std::pair(short_name_of(profile, share.place), share.bytes);
                        });
    };
    std::string part = left >= kLeastColumns || columns_of(list(room)) <= left ? list(left) : "";
    if (!part.empty()) left -= std::min(left, columns_of(part) + 2);
    return part;
  };
  const std::string callers = take("called by ", holder.callers);
  std::string context;
  for (const std::string& part : {types, take("calls ", holder.via), callers}) {
    context += (context.empty() || part.empty() ? "" : "; ") + part;
  }
  return context;
}

class HolderRows {
 public:
  HolderRows(const Profile& profile, std::uint64_t heap_bytes, const Turnover& turnover,
             std::uint64_t most_blocks, std::size_t width)
      : profile_(profile),
        heap_bytes_(heap_bytes),
        turnover_(turnover),
        blocks_columns_(format_count(most_blocks, block_noun(profile)).size()),
        indent_(columns_of(figures({}).front().text) + columns_of(figures({}).back().text)),
        room_(width - std::min(width, indent_)) {}

  std::string context(const Holder& holder) const { return context_of(profile_, holder, room_); }

  void show(const Holder& holder, Screen& screen) const {
    const std::string source = keep_end(source_of(profile_, holder.place), room_ / 2);
    const std::size_t name_room = room_ - std::min(room_, columns_of(source) + 2);
    std::vector<Span> spans = figures(holder.live);
    const std::string name = keep_end(short_name_of(profile_, holder.place), name_room);
    spans.push_back({name + "  "});
    spans.push_back({source, Style::accent});
    const std::string note = std::string(source.empty() ? "" : "  ") + "(system library, no leak)";
    if (holder.kept_by_runtime && columns_of(name) + note.size() <= name_room)
      spans.push_back({note, Style::faint});
    screen.line(spans);
  }

  void show_context(const std::string& context, Screen& screen) const {
    screen.line({{std::string(indent_, ' ')}, {context, Style::faint}});
  }

  void show_rest(const Amount& live, std::size_t places, bool some_unnamed, Screen& screen) const {
    std::vector<Span> spans = figures(live);
    if (places > 0) spans.push_back({"in " + format_count(places, "other place")});
    if (places > 0 && some_unnamed) spans.push_back({", and "});
    if (some_unnamed) spans.push_back({"in places that the profile does not list"});
    for (Span& span : spans) span.style = Style::faint;
    screen.line(spans);
  }

 private:
  std::vector<Span> figures(const Amount& live) const {
    const std::string blocks = fmt::format(
        "{:>{}}  ", format_count(live.blocks, block_noun(profile_)) + (live.blocks == 1 ? " " : ""),
        blocks_columns_);
    const std::uint64_t error = error_of_bytes(profile_, live.bytes, turnover_);
    return {{fmt::format("{:>10}", format_bytes(live.bytes)), Style::strong},
            {fmt::format("{}{:>6}  {}",
                         error == 0 ? "" : fmt::format(" {:<6}", format_error(error, live.bytes)),
                         format_share(live.bytes, heap_bytes_),
                         profile_.has(Measure::live_blocks) ? blocks : "")}};
  }

  const Profile& profile_;
  std::uint64_t heap_bytes_;
  Turnover turnover_;
  std::size_t blocks_columns_;
  std::size_t indent_;
  std::size_t room_;
};

}  // namespace

std::string list_types(const Profile& profile, const std::vector<TypeShare>& types,
                       std::uint64_t whole, std::size_t room) {
  std::vector<TypeShare> known = types;
  std::erase_if(known, [](const TypeShare& share) { return share.type == StringId::empty; });
  return list_items("", known, whole, room, keep_start, [&](const TypeShare& share) {
    return std::pair(printable(profile.strings[share.type]), share.live.bytes);
  });
}

void show_steady_growth(const Profile& profile, std::span<const SteadyGrowth> growing,
                        Screen& screen) {
  for (const auto& [holder, bytes_per_second] : growing) {
    const std::string source = keep_end(source_of(profile, holder.place), screen.width() / 4);
    const std::string rate =
        format_bytes(static_cast<std::uint64_t>(std::min(bytes_per_second, 1e18)));
    const std::string figures = fmt::format(
        " grew steadily{} to {}", bytes_per_second == 0 ? "" : fmt::format(", by {}/s,", rate),
        format_bytes(holder.live.bytes));
    const std::size_t taken = std::min(screen.width(), columns_of(source) + figures.size() + 3);
    screen.line(
        {{keep_end(short_name_of(profile, holder.place), screen.width() - taken), Style::strong},
         {source.empty() ? "" : " (" + source + ")", Style::accent},
         {figures}});
  }
}

void show_holders(const Profile& profile, const Holders& holders, std::uint64_t heap_bytes,
                  const Turnover& turnover, std::size_t lines, Screen& screen) {
  const bool some_unnamed = holders.without_stack.bytes > 0;
  Amount rest = holders.others;
  rest += holders.without_stack;
  for (const Holder& holder : holders.largest) rest += holder.live;
  std::size_t rest_places = holders.other_places + holders.largest.size();
  const HolderRows rows(profile, heap_bytes, turnover, std::max<std::uint64_t>(rest.blocks, 2),
                        screen.width());

  // Beyond the first few, a holder of under 1% is noise.
  constexpr std::size_t kAlwaysWanted = 5;
  std::size_t wanted = holders.largest.size();
  while (lines != kEveryHolder && wanted > kAlwaysWanted &&
         holders.largest[wanted - 1].live.bytes < heap_bytes / 100)
    --wanted;

  // A row for the rest would take the same line as the only one left.
  if (wanted + 1 == rest_places && wanted < holders.largest.size() && !some_unnamed) ++wanted;

  // A holder with a tenth of the heap gets its second line before a smaller one gets its first.
  for (const Holder& holder : std::span(holders.largest).first(wanted)) {
    const std::size_t for_the_rest = rest_places > 1 || some_unnamed ? 1 : 0;
    if (lines <= for_the_rest) break;
    rows.show(holder, screen);
    --lines;
    --rest_places;
    --wanted;
    rest -= holder.live;
    const std::size_t reserved = rest_places > wanted || some_unnamed ? wanted + 1 : wanted;
    if (holder.live.bytes < heap_bytes / 10 && lines <= reserved) continue;
    if (const std::string context = rows.context(holder);
        !context.empty() && lines > for_the_rest) {
      rows.show_context(context, screen);
      --lines;
    }
  }
  if (rest.bytes > 0) rows.show_rest(rest, rest_places, some_unnamed, screen);
}

}  // namespace cairn
