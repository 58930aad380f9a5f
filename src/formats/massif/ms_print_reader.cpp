#include "formats/massif/ms_print_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/massif/frame_label.h"
#include "formats/massif/gutter.h"
#include "formats/massif/import.h"
#include "formats/massif/line_reader.h"
#include "formats/massif/massif_series.h"
#include "formats/massif/report_lines.h"
#include "formats/massif/tree_shape.h"
#include "formats/massif/tree_sites.h"

namespace cairn {
namespace {

// The table's heading shows what stands in front of each line, and the rule above it how closely.
Gutter find_gutter(std::string_view text) {
  constexpr std::size_t kLongestGutter = 80;
  bool touches_text = false;
  LineReader lines(text);
  while (const auto line = lines.next()) {
    if (const auto heading = parse_report_heading(*line);
        heading && heading->before.size() <= kLongestGutter) {
      return {heading->before, touches_text};
    }
    if (const auto rule = line->find("--------"); rule != line->npos) {
      touches_text = rule > 0 && !is_blank((*line)[rule - 1]);
    }
  }
  return {};
}

// The input is a page's HTML source, and not its text.
std::string without_entities(std::string_view html) {
  static constexpr std::array<std::pair<std::string_view, char>, 5> kEntities = {
      {{"&gt;", '>'}, {"&lt;", '<'}, {"&amp;", '&'}, {"&quot;", '"'}, {"&nbsp;", ' '}}};
  std::string text;
  while (!html.empty()) {
    const auto entity = std::ranges::find_if(
        kEntities, [&](const auto& one) { return html.starts_with(one.first); });
    text += entity == kEntities.end() ? html.front() : entity->second;
    html.remove_prefix(entity == kEntities.end() ? 1 : entity->first.size());
  }
  return text;
}

class ReportParser {
 public:
  Profile parse(std::string_view text) {
    Gutter gutter = find_gutter(text);
    LineReader lines(text);
    while (const auto line = lines.next()) {
      line_ = lines.number();
      if (!read_line(gutter.strip(*line))) {
        report_missing(profile_,
                       fmt::format("a second report starts on line {} and was not read", line_));
        break;
      }
    }
    drop_cut_label();
    end_tree();
    if (numbers_.empty()) throw Error("is a report of ms_print's that ends before its first row");
    mark_peak();
    report_faults();
    profile_.time_units = {unit_};
    header_.numbers = std::move(numbers_);
    process().written_header = std::move(header_);
    finish_import(profile_);
    derive_sites(profile_);
    return std::move(profile_);
  }

 private:
  Process& process() { return profile_.processes.front(); }

  // False at the start of another report.
  bool read_line(std::string_view line) {
    const std::string_view text = trimmed(line);
    std::string above = std::exchange(node_line_, {});
    if (const auto node = parse_report_node(line)) {
      read_node(*node);
      if (!drawn_.empty() && drawn_.back().line == line_) node_line_ = line;
    } else if (const auto row = parse_report_row(text)) {
      if (!numbers_.empty() && row->number <= numbers_.back()) return false;
      add_row(*row);
    } else if (const auto heading = parse_report_heading(text)) {
      const auto unit = time_unit_named(heading->time_unit);
      if (!unit) throw Error("line {}: the unit of time is not one of i, ms and B", line_);
      if (numbers_.empty()) unit_ = *unit;
      has_heading_ = true;
      end_tree();
    } else if (numbers_.empty()) {
      read_header(text);
    } else if (text.starts_with("Massif arguments:")) {
      return false;
    } else if (const auto rest = text.find_first_not_of("| \t"); rest != text.npos) {
      if (text.substr(rest).starts_with("->")) {
        broken_nodes_.add(line_);
      } else if (!above.empty()) {
        continue_node(std::move(above), line);
      }
    } else if (!text.empty() && !drawn_.empty()) {
      drawn_.back().is_followed_by_bars = true;
    }
    return true;
  }

  void read_header(std::string_view text) {
    if (consume(text, "Command:")) {
      header_.command = trimmed(text);
    } else if (consume(text, "Massif arguments:")) {
      header_.description = fmt::format(" {}\n", trimmed(text));
    } else if (consume(text, "Number of snapshots:")) {
      declared_count_ = whole_number(trimmed(text));
    } else if (consume(text, "Detailed snapshots: [")) {
      declared_trees_.clear();
      while (const auto number = take_number(text)) {
        declared_trees_.push_back(*number);
        if (consume(text, " (peak)")) declared_peak_ = number;
        consume(text, ", ");
      }
    }
  }

  void add_row(const ReportRow& row) {
    end_tree();
    numbers_.push_back(row.number);
    process().timeline.push_back(
        {moment_at(unit_, row.time), row.heap_bytes, row.extra_bytes, row.stack_bytes});
  }

  void read_node(const ReportNode& node) {
    if (node.is_root) {
      end_tree();
      if (numbers_.empty() && node.bytes <= kLargestSize) {
        add_row({.heap_bytes = node.bytes});
        report_missing(profile_,
                       "the tree has no row above it, so its time and extra bytes are "
                       "unknown and read as 0");
      }
      root_indent_ = node.prefix.size();
    }
    if (node.is_root ? !fits_last_row(node) : drawn_.empty()) return stray_nodes_.add(line_);
    drawn_.push_back({node.bytes, profile_.strings.intern(node.label), line_,
                      node.prefix.size() - std::min(root_indent_, node.prefix.size()),
                      static_cast<std::size_t>(std::ranges::count(node.prefix, '|')),
                      is_summary_label(node.label)});
  }

  // A terminal breaks every long line at one width, which the first label that is cut reveals.
  void continue_node(std::string above, std::string_view line) {
    constexpr std::size_t kNarrowest = 60;
    constexpr std::size_t kMostPieces = 64;
    DrawnNode& node = drawn_.back();
    const std::size_t pieces = line_ - node.line;
    const bool is_first_cut = wrap_width_ == 0 && above.size() >= kNarrowest &&
                              line.size() <= above.size() && drawn_.size() > 1 &&
                              !is_whole_label(profile_.strings[node.label]);
    if (!is_first_cut && (above.size() != wrap_width_ * pieces || pieces > kMostPieces)) return;
    if (is_first_cut) wrap_width_ = above.size();
    node_line_ = std::move(above.append(line));
    const std::string_view label = parse_report_node(node_line_).value_or(ReportNode{}).label;
    node.label = profile_.strings.intern(label);
    node.is_summary = is_summary_label(label);
    wrapped_lines_.add(line_);
  }

  bool fits_last_row(const ReportNode& root) {
    return !numbers_.empty() && process().timeline.back().written_tree.empty() &&
           process().timeline.back().heap_bytes == root.bytes;
  }

  // Drop a label that was cut off, since it would name the wrong function.
  void drop_cut_label() {
    if (drawn_.size() < 2 || is_whole_label(profile_.strings[drawn_.back().label])) return;
    broken_nodes_.add(drawn_.back().line);
    drawn_.pop_back();
  }

  void end_tree() {
    if (drawn_.empty()) return;
    ShapedTree shaped = shape_tree(drawn_);
    if (shaped.lacks_lines) partial_trees_.add(numbers_.back());
    if (shaped.uneven) uneven_trees_.add(numbers_.back());
    if (shaped.ambiguous) ambiguous_trees_.add(numbers_.back());
    process().timeline.back().written_tree = std::move(shaped.tree);
    drawn_.clear();
  }

  std::optional<std::size_t> row_numbered(std::uint64_t number) const {
    const auto found = std::ranges::lower_bound(numbers_, number);
    if (found == numbers_.end() || *found != number) return std::nullopt;
    return found - numbers_.begin();
  }

  void mark_peak() {
    if (!declared_peak_) return;
    header_.peak_number = process().peak = row_numbered(*declared_peak_);
    if (process().peak) return;
    report_missing(profile_,
                   fmt::format("the peak, snapshot {}, is not in the text, so the largest "
                               "size shown may be less than the real one",
                               *declared_peak_));
  }

  void report_missing_rows() {
    const std::uint64_t last = numbers_.back();
    if (!declared_count_) {
      report_missing(profile_,
                     "the start of the report is missing, and with it the count of "
                     "snapshots and which of them is the peak");
    } else if (last < *declared_count_ - std::min<std::uint64_t>(*declared_count_, 1)) {
      report_missing(profile_, fmt::format("the report is cut off at snapshot {} of 0 to {}", last,
                                           *declared_count_ - 1));
    }
    const std::uint64_t absent = last - (numbers_.size() - 1);
    if (absent == 1 && numbers_.front() == 1) {
      // A tree of 0 bytes holds nothing, so nothing is lost with it.
      profile_.warnings.emplace_back(
          "snapshot 0, which Massif takes before the program starts, is not in the text");
    } else if (absent > 0) {
      report_missing(profile_,
                     fmt::format("the text lacks {} of the snapshots 0 to {}", absent, last));
    }
  }

  void report_faults() {
    report_missing_rows();
    for (const std::uint64_t number : declared_trees_) {
      const auto row = row_numbered(number);
      if (row && process().timeline[*row].written_tree.empty()) absent_trees_.add(number);
    }
    report_missing(profile_, absent_trees_, "snapshot", "the tree is missing");
    report_missing(profile_, partial_trees_, "snapshot",
                   "the tree does not add up, so lines of it are missing or misplaced");
    report_missing(profile_, broken_nodes_, "line", "a node that is cut short was left out");
    report_missing(profile_, stray_nodes_, "line", "a node that belongs to no row was left out");
    if (!has_heading_)
      profile_.warnings.emplace_back("no heading names the unit of time; 'i' is assumed");
    report_doubt(
        profile_, uneven_trees_, "snapshot",
        "a node is larger than its children together, so lines may be missing or misplaced");
    report_doubt(profile_, wrapped_lines_, "line", "a long line was wrapped, and is read as one");
    report_doubt(profile_, ambiguous_trees_, "snapshot",
                 "the indentation is lost, so the depth of some empty nodes is a guess");
  }

  Profile profile_ = start_import();
  std::size_t line_ = 0;
  WrittenHeader header_{.is_report = true};
  TimeUnit unit_ = TimeUnit::instructions;
  bool has_heading_ = false;

  std::optional<std::uint64_t> declared_count_;
  std::optional<std::uint64_t> declared_peak_;
  std::vector<std::uint64_t> declared_trees_;

  std::vector<std::uint64_t> numbers_;  // Of the rows that were read; rising.
  std::vector<DrawnNode> drawn_;
  std::size_t root_indent_ = 0;
  std::string node_line_;  // The line before this one, if it was a node or the rest of one.
  std::size_t wrap_width_ = 0;

  Tally absent_trees_, partial_trees_, uneven_trees_, ambiguous_trees_, broken_nodes_, stray_nodes_,
      wrapped_lines_;
};

}  // namespace

bool looks_like_ms_print(std::string_view content) {
  // Single words, since the spaces between words may be of any kind.
  const auto has = [&](std::string_view word) { return content.find(word) != content.npos; };
  return has("useful-heap(B)") || (has("ms_print") && has("arguments:") && has("Command:")) ||
         (has("--alloc-fns,") && has("%") && has("B)"));
}

Profile read_ms_print(std::string_view content) {
  if (content.find("-&gt;") != content.npos && content.find("->") == content.npos) {
    return ReportParser().parse(with_plain_spaces(without_entities(content)));
  }
  if (content.find(kNoBreakSpace) == content.npos) return ReportParser().parse(content);
  return ReportParser().parse(with_plain_spaces(content));
}

}  // namespace cairn
