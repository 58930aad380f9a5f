#include "formats/hprof/hprof_text.h"

#include <algorithm>

#include "formats/hprof/hprof_lines.h"
#include "formats/massif/gutter.h"
#include "formats/massif/import.h"
#include "formats/massif/line_reader.h"

namespace cairn::hprof {
namespace {

// The prefix of the first line that is surely HPROF's is taken to be on every line.
Gutter gutter_of(std::string_view text) {
  constexpr std::size_t kLongestGutter = 80;
  LineReader lines(text);
  while (const auto line = lines.next()) {
    for (const std::string_view word : {"TRACE ", "SITES BEGIN", "rank "}) {
      const std::size_t at = line->find(word);
      if (at > kLongestGutter) continue;
      const std::string_view rest = line->substr(at);
      if (parse_trace_heading(rest) || rest.starts_with("SITES BEGIN") ||
          rest.find(" accum ") != rest.npos) {
        return {line->substr(0, at), at > 0 && !is_blank((*line)[at - 1])};
      }
    }
  }
  return {};
}

// A page that is saved as Markdown makes a table of the lines.
std::string_view without_cell_ends(std::string_view line) {
  return trimmed(line.substr(0, line.find_last_not_of("| \t") + 1));
}

class TextParser {
 public:
  Text parse(std::string_view text) && {
    text_.profile.subject = Subject::java_objects;
    Gutter gutter = gutter_of(text);
    LineReader lines(text);
    while (const auto whole_line = lines.next()) {
      line_number_ = lines.number();
      const std::string_view line = without_cell_ends(gutter.strip(*whole_line));
      if (line.starts_with("JAVA PROFILE ")) {
        if (!read_title(line)) break;
      } else if (has_title_ && in_block_ && !lines.had_line_end() && parse_row(line)) {
        break;  // The file was cut in the middle of a class's name.
      } else if (!line.empty() && !whole_number(line)) {
        read_line(line);
      }
    }
    if (ends_before_a_table()) text_.blocks.emplace_back();
    report_missing(text_.profile, gaps_, "line", "rows of the SITES table are missing before it");
    report_missing(text_.profile, broken_frames_, "line", "not a frame, so its trace ends there");
    return std::move(text_);
  }

 private:
  // HPROF writes the new traces and then their table. A paste may have them the other way round.
  bool ends_before_a_table() const {
    if (!has_title_ || !last_trace_ || text_.blocks.empty()) return false;
    return std::ranges::all_of(text_.blocks.back().rows,
                               [&](const Row& row) { return row.trace < *last_trace_; });
  }

  bool read_title(std::string_view line) {
    if (!text_.blocks.empty()) {
      report_missing(
          text_.profile,
          fmt::format("a second profile starts on line {} and was not read", line_number_));
      return false;
    }
    has_title_ = true;
    text_.created = parse_date(line);
    return true;
  }

  void read_line(std::string_view line) {
    if (trace_ != nullptr && read_frame(line)) return;
    if (line.find(" BEGIN") != line.npos) last_trace_.reset();
    if (const auto row = parse_row(line)) {
      add_row(*row);
    } else if (const auto number = parse_trace_heading(line)) {
      trace_ = &(text_.traces[*number] = {});
      last_trace_ = number;
      stray_line_ = 0;
      return;
    } else if (line.starts_with("SITES BEGIN")) {
      const bool by_other =
          line.find("allocated") != line.npos || line.find("objects") != line.npos;
      text_.blocks.push_back({parse_date(line), !by_other});
      in_block_ = true;
    } else if (line.starts_with("SITES END")) {
      if (in_block_) text_.blocks.back().is_whole = true;
      in_block_ = false;
    } else if (line.starts_with("NOTE ")) {
      read_note(line);
    } else if (trace_ != nullptr && !line.starts_with("THREAD ") &&
               line.find(" BEGIN") == line.npos) {
      if (stray_line_ == 0 && line != "<empty>") stray_line_ = line_number_;
      return;
    }
    trace_ = nullptr;
  }

  // Text after a trace is the page's, unless more frames follow it.
  bool read_frame(std::string_view line) {
    auto known = frames_.find(line);
    if (known == frames_.end()) {
      const std::optional<Call> call = parse_frame(line);
      if (!call) return false;
      StringTable& strings = text_.profile.strings;
      const Location place{strings.intern(call->function), strings.intern(call->file), call->line};
      known = frames_.emplace(line, text_.profile.frames.add({.locations = {place}})).first;
    }
    if (stray_line_ != 0) {
      broken_frames_.add(stray_line_);
      trace_ = nullptr;
      return true;
    }
    if (trace_->size() == kDeepestTree) {
      throw Error("line {}: the trace is longer than the limit of {} frames", line_number_,
                  kDeepestTree);
    }
    trace_->push_back(known->second);
    return true;
  }

  void add_row(const Row& row) {
    if (std::max({row.live_bytes, row.live_objects, row.allocated_bytes, row.allocated_objects}) >
        kLargestSize) {
      throw Error("line {}: an amount is too large to be real", line_number_);
    }
    std::vector<SitesBlock>& blocks = text_.blocks;
    if (blocks.empty() || blocks.back().is_whole ||
        (!blocks.back().rows.empty() && row.rank <= blocks.back().rows.back().rank)) {
      blocks.emplace_back();
      in_block_ = false;
    }
    std::vector<Row>& rows = blocks.back().rows;
    if (row.rank != (rows.empty() ? 1 : rows.back().rank + 1)) gaps_.add(line_number_);
    rows.push_back(row);
  }

  void read_note(std::string_view line) {
    const auto is = [&](std::string_view note) { return line == note.substr(0, note.size() - 1); };
    Profile& profile = text_.profile;
    if (is(kNativeNote)) profile.subject = Subject::heap_blocks;
    if (is(kPagesNote)) profile.subject = Subject::pages;
    if (is(kIncompleteNote) && profile.complete) {
      report_missing(profile, "this was exported from an incomplete profile");
    }
    if (consume(line, kEstimateNote)) {
      line.remove_prefix(std::min(line.size(), line.find_first_of("123456789")));
      profile.sample_interval_bytes = take_number(line).value_or(1);
    }
  }

  Text text_;
  tsl::robin_map<std::string_view, FrameId> frames_;
  std::vector<FrameId>* trace_ = nullptr;    // The one that is being read.
  std::optional<std::uint64_t> last_trace_;  // Since a table of any kind began.
  std::size_t line_number_ = 0;
  std::size_t stray_line_ = 0;  // The first in this trace that was no frame.
  bool has_title_ = false;
  bool in_block_ = false;
  Tally gaps_;
  Tally broken_frames_;
};

}  // namespace

Text parse_text(std::string_view text) { return TextParser().parse(text); }

}  // namespace cairn::hprof
