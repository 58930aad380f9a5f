#include "view/text/ms_print/ms_print.h"

#include <fmt/format.h>

#include "formats/massif/massif_series.h"
#include "formats/massif/scanning.h"
#include "view/text/ms_print/graph.h"

namespace cairn {
namespace {

constexpr std::string_view kMsPrintRule =
    "--------------------------------------------------------------------------------\n";
constexpr std::string_view kHiddenPlaces = "+ places, all below ms_print's threshold";

std::string grouped_digits(std::uint64_t number) {
  return fmt::to_string(fmt::group_digits(number));
}

// A report can be far larger than its profile, so it is passed on as it grows.
class ReportBuffer {
 public:
  explicit ReportBuffer(const std::function<void(std::string_view)>& write) : write_(write) {}

  template <class... Pieces>
  void add_lines(const Pieces&... pieces) {
    (text_.append(pieces), ...);
    if (text_.size() >= kPieceBytes) flush();
  }

  void flush() {
    write_(text_);
    text_.clear();
  }

 private:
  static constexpr std::size_t kPieceBytes = 1 << 16;

  const std::function<void(std::string_view)>& write_;
  std::string text_;
};

class TreePrinter {
 public:
  TreePrinter(ReportBuffer& text, const MassifSeries& series, std::uint64_t total, double threshold)
      : text_(text),
        labels_(*series.labels),
        is_report_(series.header.is_report),
        total_(total),
        threshold_(threshold) {}

  void print(const WrittenTree& tree) {
    auto node = tree.begin();
    open(*node++, "", "");
    while (!open_.empty()) {
      Level& parent = open_.back();
      if (parent.children_left == 0) {
        close();
        continue;
      }
      --parent.children_left;
      if (is_shown(*node)) {
        const std::string_view indent = parent.children_left > 0 ? "| " : "  ";
        open(*node, "->", places_hidden_before(*node) ? "" : indent);
        ++node;
        continue;
      }
      parent.hidden_bytes += node->bytes;
      parent.hidden_places += places_hidden_before(*node).value_or(1);
      for (std::uint64_t left = 1; left > 0; --left) left += (node++)->children;
    }
  }

 private:
  struct Level {
    std::uint32_t children_left = 0;
    std::size_t outer_prefix_size = 0;
    std::uint64_t hidden_bytes = 0;
    std::uint64_t hidden_places = 0;
  };

  double percent(std::uint64_t bytes) const {
    return total_ == 0 ? 0 : static_cast<double>(bytes) * 100 / static_cast<double>(total_);
  }

  bool is_shown(const WrittenNode& node) const { return percent(node.bytes) >= threshold_; }

  // A report that was read back has its lines for hidden nodes as nodes. They print as they were.
  std::optional<std::uint64_t> places_hidden_before(const WrittenNode& node) const {
    if (!is_report_) return std::nullopt;
    std::string_view label = labels_[node.label];
    const auto count = consume(label, "in ") ? take_number(label) : std::nullopt;
    return label.starts_with(kHiddenPlaces) ? count : std::nullopt;
  }

  void add_line(std::string_view arrow, std::uint64_t bytes, std::string_view label) {
    // Most lines have the size of the line above, and formatting it is most of their cost.
    if (std::exchange(last_bytes_, bytes) != bytes) {
      size_text_ = fmt::format("{:05.2f}% ({}B) ", percent(bytes), fmt::group_digits(bytes));
    }
    text_.add_lines(prefix_, arrow, size_text_, label, "\n");
  }

  void add_spacer() { text_.add_lines(prefix_, "\n"); }

  void open(const WrittenNode& node, std::string_view arrow, std::string_view indent) {
    add_line(arrow, node.bytes, labels_[node.label]);
    open_.push_back({node.children, prefix_.size()});
    prefix_ += indent;
    if (node.children == 0) add_spacer();
  }

  void close() {
    const Level& level = open_.back();
    if (level.hidden_places > 0) {
      add_line("->", level.hidden_bytes,
               fmt::format("in {}{} ({:05.2f}%)", level.hidden_places, kHiddenPlaces, threshold_));
      add_spacer();
    }
    prefix_.resize(level.outer_prefix_size);
    open_.pop_back();
  }

  ReportBuffer& text_;
  const StringTable& labels_;
  bool is_report_;
  std::uint64_t total_;
  double threshold_;
  std::string prefix_;  // Of the innermost open node's children.
  std::vector<Level> open_;
  std::optional<std::uint64_t> last_bytes_;
  std::string size_text_;
};

std::string report_header(const WrittenHeader& header, const std::vector<std::string>& arguments) {
  std::string echo;
  for (const std::string& argument : arguments) echo += " " + argument;
  return fmt::format(
      "{0}Command:            {1}\nMassif arguments:  {2}ms_print arguments:{3}\n{0}", kMsPrintRule,
      header.command, header.description, on_one_line(echo));
}

std::string list_of_detailed(const MassifSeries& series, std::optional<std::size_t> peak) {
  std::vector<std::string> detailed;
  for (std::size_t index = 0; index < series.rows.size(); ++index) {
    if (!series.rows[index].tree) continue;
    const std::uint64_t number = series.header.is_report ? series.header.numbers[index] : index;
    detailed.push_back(fmt::format("{}{}", number, index == peak ? " (peak)" : ""));
  }
  return fmt::format("Number of snapshots: {}\n Detailed snapshots: [{}]\n", series.rows.size(),
                     fmt::join(detailed, ", "));
}

void add_snapshot_table(ReportBuffer& text, const MassifSeries& series, double threshold) {
  constexpr std::string_view kColumns = "{:>3} {:>14} {:>16} {:>16} {:>13} {:>12}\n";
  const std::string titles =
      fmt::format(kColumns, "n", fmt::format("time({})", time_unit_name(series.time_unit)),
                  "total(B)", "useful-heap(B)", "extra-heap(B)", "stacks(B)");
  for (std::size_t index = 0; index < series.rows.size(); ++index) {
    if (index == 0 || series.rows[index - 1].tree) {
      text.add_lines(kMsPrintRule, titles, kMsPrintRule);
    }
    const auto& [time, snapshot, tree] = series.rows[index];
    text.add_lines(
        fmt::format(kColumns, series.header.numbers[index], grouped_digits(time),
                    grouped_digits(snapshot->total_bytes()), grouped_digits(snapshot->heap_bytes),
                    grouped_digits(snapshot->extra_bytes), grouped_digits(snapshot->stack_bytes)));
    if (tree) TreePrinter(text, series, snapshot->total_bytes(), threshold).print(*tree);
  }
}

}  // namespace

void write_ms_print_report(const Profile& profile, const Process& process,
                           const MsPrintOptions& options,
                           const std::function<void(std::string_view)>& write) {
  const MassifSeries series = massif_series(
      profile, process,
      {.time_unit = options.time_unit, .tree = {.threshold_percent = options.threshold_percent}});
  // ms_print goes by the number that the file gives the peak, even if rows were taken out by hand.
  const std::optional<std::size_t> peak =
      series.header.peak_number ? series.header.peak_number : series.peak;

  ReportBuffer text(write);
  text.add_lines(report_header(series.header, options.arguments), "\n\n",
                 ms_print_graph(series, peak, options.width, options.height), "\n",
                 list_of_detailed(series, peak), "\n");
  add_snapshot_table(text, series, options.threshold_percent);
  text.flush();
}

std::string ms_print_report(const Profile& profile, const Process& process,
                            const MsPrintOptions& options) {
  std::string report;
  write_ms_print_report(profile, process, options,
                        [&](std::string_view piece) { report += piece; });
  return report;
}

}  // namespace cairn
