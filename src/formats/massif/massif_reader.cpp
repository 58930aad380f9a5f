#include "formats/massif/massif_reader.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/massif/frame_label.h"
#include "formats/massif/gutter.h"
#include "formats/massif/import.h"
#include "formats/massif/label_interner.h"
#include "formats/massif/line_reader.h"
#include "formats/massif/massif_series.h"
#include "formats/massif/tree_sites.h"

namespace cairn {
namespace {

// What stands before the first `word` that has nothing but numbers and marks before it on its line.
std::optional<std::string_view> gutter_before(std::string_view content, std::string_view word) {
  constexpr std::size_t kLongestGutter = 80;
  consume(content, "\xEF\xBB\xBF");
  for (std::size_t at = content.find(word); at != content.npos; at = content.find(word, at + 1)) {
    std::string_view before = content.substr(0, at).substr(at - std::min(at, kLongestGutter));
    before.remove_prefix(before.find_last_of("\r\n") + 1);
    // T and Z are those of a log's time stamp.
    if (before.size() < kLongestGutter &&
        before.find_first_not_of(" \t0123456789>|:.+-[]TZ") == before.npos)
      return before;
  }
  return std::nullopt;
}

// A no-break space after a line's keyword may be part of a name. One before that came from a web
// page.
bool was_pasted(std::string_view line) {
  const std::size_t at = line.find(kNoBreakSpace);
  return at != line.npos && line.substr(0, at).find(": ") == line.npos;
}

std::string_view field_value(std::string_view text) {
  return trimmed(text.substr(0, text.find('#')));
}

// A time, whose unit may come only at the end of the file. heaptrack's have fractions.
struct WrittenTime {
  std::uint64_t whole = 0;
  double fraction = 0;
};

std::optional<WrittenTime> parse_time(std::string_view text) {
  if (const auto whole = whole_number(text)) return WrittenTime{*whole};
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool in_range = value >= 0 && value < 0x1p53;
  if (error != std::errc() || end != text.data() + text.size() || !in_range) return std::nullopt;
  return WrittenTime{static_cast<std::uint64_t>(value), value - std::floor(value)};
}

class MassifParser {
 public:
  explicit MassifParser(std::string_view content)
      : lines_(content), gutter_(gutter_before(content, "mem_heap_B=").value_or(""), false) {}

  Profile parse() {
    std::string plain_line;
    while (auto line = lines_.next()) {
      if (was_pasted(*line)) line = plain_line = with_plain_spaces(*line);
      const std::string_view text = trimmed_left(gutter_.strip(*line));
      if (text.empty() || text.front() == '#') continue;
      if (starts_second_profile(text)) {
        report_missing(profile_, fmt::format("a second profile starts on line {} and was not read",
                                             lines_.number()));
        break;
      }
      if (read_node(text) || read_field(text) || read_header(text)) continue;
      const bool is_cut = !lines_.had_line_end() && std::string_view("snapshot=").starts_with(text);
      (is_cut ? partial_snapshots_ : junk_).add(lines_.number());
    }
    end_snapshot();
    if (process().timeline.empty()) throw Error("is a massif.out without one whole snapshot");
    apply_time_unit();
    report_faults();
    profile_.processes.front().written_header = std::move(header_);
    finish_import(profile_);
    return std::move(profile_);
  }

 private:
  // A snapshot's fields, until its "heap_tree=" line.
  struct Fields {
    std::size_t line = 0;
    std::uint64_t number = 0;
    std::optional<WrittenTime> time;
    std::array<std::optional<std::uint64_t>, 3> sizes;
  };
  struct OpenNode {
    std::size_t index;
    std::uint64_t children_left;
  };

  Process& process() { return profile_.processes.front(); }

  bool starts_second_profile(std::string_view text) const {
    return unit_ && !times_.empty() && (text.starts_with("desc:") || text.starts_with("cmd:"));
  }

  bool read_header(std::string_view text) {
    if (consume(text, "time_unit:")) {
      unit_ = field_value(text);
      in_command_ = false;
    } else if (in_command_) {
      // Massif writes a newline in an argument as it is.
      header_.command.append(" ").append(text);
    } else if (consume(text, "desc:")) {
      header_.description.append(text).append("\n");
    } else if (consume(text, "cmd:")) {
      header_.command = trimmed_left(text);
      has_command_ = true;
      in_command_ = !unit_;
    } else {
      return false;
    }
    return true;
  }

  bool read_field(std::string_view text) {
    static constexpr std::array<std::string_view, 3> kSizeNames = {"mem_heap_B", "mem_heap_extra_B",
                                                                   "mem_stacks_B"};
    const std::size_t equals = text.find('=');
    if (equals == text.npos) return false;
    const std::string_view name = trimmed(text.substr(0, equals));
    const std::string_view value = field_value(text.substr(equals + 1));
    const std::optional<std::uint64_t> number = whole_number(value);
    const auto size_name = std::ranges::find(kSizeNames, name);
    if (name == "snapshot" && number) {
      end_snapshot();
      in_command_ = false;
      fields_ = Fields{lines_.number(), *number};
      return true;
    }
    if (!fields_) return false;
    if (name == "time") {
      fields_->time = parse_time(value);
    } else if (size_name != kSizeNames.end()) {
      if (number <= kLargestSize) fields_->sizes[size_name - kSizeNames.begin()] = number;
    } else if (name == "heap_tree" &&
               (value == "empty" || value == "detailed" || value == "peak")) {
      add_snapshot(*fields_, value);
    } else {
      return false;
    }
    return true;
  }

  void add_snapshot(const Fields& fields, std::string_view kind) {
    const auto& [heap, extra, stacks] = fields.sizes;
    if (!fields.time || !heap || !extra || !stacks) return;
    if (fields.number != next_number_) gaps_.add(fields.number);
    next_number_ = fields.number + 1;
    if (kind == "peak") {
      process().peak = times_.size();
      header_.peak_number = fields.number;
    }
    header_.numbers.push_back(fields.number);
    times_.push_back(*fields.time);
    process().timeline.push_back(
        {.heap_bytes = *heap, .extra_bytes = *extra, .stack_bytes = *stacks});
    expects_root_ = kind != "empty";
    fields_.reset();
  }

  bool read_node(std::string_view text) {
    if (in_command_ || !consume(text, "n")) return false;
    const auto children = take_number(text);
    if (!children || !consume(text, ":")) return false;
    text = trimmed_left(text);
    const auto bytes = take_number(text);
    if (!bytes) return false;
    consume(text, " ");
    if (!expects_root_ && open_.empty()) {
      stray_nodes_.add(lines_.number());
      return true;
    }
    const bool is_cut =
        !lines_.had_line_end() && (expects_root_ ? text.empty() : !is_whole_label(text));
    if (is_cut) return true;

    WrittenTree& tree = process().timeline.back().written_tree;
    check_tree_depth(open_.size(), lines_.number());
    if (!open_.empty()) {
      ++tree[open_.back().index].children;
      --open_.back().children_left;
    }
    expects_root_ = false;
    open_.push_back({tree.size(), *children});
    tree.push_back({*bytes, labels_.intern(text)});
    while (!open_.empty() && open_.back().children_left == 0) open_.pop_back();
    return true;
  }

  void end_snapshot() {
    if (fields_) partial_snapshots_.add(fields_->line);
    if (expects_root_ || !open_.empty()) partial_trees_.add(next_number_ - 1);
    fields_.reset();
    expects_root_ = false;
    open_.clear();
  }

  void apply_time_unit() {
    const bool has_fractions =
        std::ranges::any_of(times_, [](const WrittenTime& time) { return time.fraction > 0; });
    const std::string name = unit_.value_or(has_fractions ? "s" : "i");
    if (!unit_) {
      report_missing(profile_, fmt::format("there is no time_unit line; '{}' is assumed", name));
    }
    const std::optional<TimeUnit> unit =
        name == "s" ? TimeUnit::milliseconds : time_unit_named(name);
    if (!unit) throw Error("its time_unit is not one of i, ms, s and B");
    profile_.time_units = {*unit};
    for (std::size_t index = 0; index < times_.size(); ++index) {
      const auto [whole, fraction] = times_[index];
      Moment& time = process().timeline[index].time;
      time = moment_at(*unit, whole);
      if (name == "s") {
        time = moment_at(*unit, time.microseconds);
        time.microseconds += static_cast<std::uint64_t>(std::llround(fraction * 1e6));
      }
    }
  }

  void report_faults() {
    report_missing(profile_, partial_snapshots_, "line",
                   "a snapshot that is cut short or damaged was left out");
    report_missing(profile_, partial_trees_, "snapshot", "the tree is cut short");
    report_missing(profile_, stray_nodes_, "line", "a node that belongs to no tree was left out");
    report_missing(profile_, gaps_, "snapshot",
                   "its number does not follow the one before, so some may be missing");
    if (!has_command_) profile_.warnings.emplace_back("there is no cmd line");
    report_doubt(profile_, junk_, "line", "skipped text that is no part of a massif.out");
  }

  LineReader lines_;
  Gutter gutter_;
  Profile profile_ = start_import();
  LabelInterner labels_{profile_.strings};
  WrittenHeader header_;
  bool has_command_ = false;
  bool in_command_ = false;
  std::optional<std::string> unit_;

  std::optional<Fields> fields_;
  std::uint64_t next_number_ = 0;
  std::vector<WrittenTime> times_;
  bool expects_root_ = false;
  std::vector<OpenNode> open_;

  Tally junk_, partial_snapshots_, partial_trees_, stray_nodes_, gaps_;
};

}  // namespace

bool looks_like_massif(std::string_view content) {
  return gutter_before(content, "time_unit:") || gutter_before(content, "mem_heap_B=");
}

Profile read_massif_as_written(std::string_view content) { return MassifParser(content).parse(); }

Profile read_massif(std::string_view content) {
  Profile profile = read_massif_as_written(content);
  derive_sites(profile);
  return profile;
}

}  // namespace cairn
