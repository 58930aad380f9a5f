#include "view/export/hprof_writer.h"

#include <array>

#include "analysis/function_name.h"
#include "analysis/languages/language_rules.h"
#include "base/plain_text.h"
#include "formats/hprof/layout.h"

namespace cairn {
namespace {

class HprofWriter {
 public:
  HprofWriter(const Profile& profile, const SiteTable& table,
              std::function<void(std::string_view)> write)
      : profile_(profile),
        table_(table),
        write_(std::move(write)),
        numbers_(table.traces.size()),
        frame_lines_(table.places.size()) {
    std::uint64_t last = hprof::kFirstTrace;
    for (const SiteRow& row : table.rows) {
      if (numbers_[row.trace] != 0) continue;
      const bool is_empty = row.trace == StackId::empty;
      numbers_[row.trace] = is_empty ? hprof::kFirstTrace : ++last;
      traces_.insert(is_empty ? traces_.begin() : traces_.end(), row.trace);
    }
  }

  void write_table(std::time_t now) const {
    write_(hprof::sites_begin(now, order_name()));
    for_each_row([&](const hprof::Row& row, const SiteRow&) { write_(hprof::row_line(row)); });
    write_(hprof::kSitesEnd);
  }

  // The same for people: each column is as wide as it has to be, and the blamed function follows.
  void write_aligned_table(std::time_t now) const {
    constexpr std::size_t kWidestType = 40;
    constexpr std::array<std::string_view, 8> kHeadings = {"rank", "self",  "accum", "bytes",
                                                           "objs", "bytes", "objs",  "trace"};
    using Cells = std::array<std::string, kHeadings.size()>;
    const auto cells_of = [](const hprof::Row& row) {
      return Cells{fmt::to_string(row.rank),
                   fmt::format("{:.2f}%", row.self_percent),
                   fmt::format("{:.2f}%", row.accumulated_percent),
                   fmt::to_string(row.live_bytes),
                   fmt::to_string(row.live_objects),
                   fmt::to_string(row.allocated_bytes),
                   fmt::to_string(row.allocated_objects),
                   fmt::to_string(row.trace)};
    };
    std::array<std::size_t, kHeadings.size()> widths = {5, 6, 6, 9, 4, 9, 5, 6};  // HPROF's.
    std::size_t type_width = hprof::kUnknownType.size();
    const auto widen = [&](const auto& cells) {
      for (std::size_t column = 0; column < widths.size(); ++column) {
        widths[column] = std::max(widths[column], cells[column].size());
      }
    };
    for_each_row([&](const hprof::Row& row, const SiteRow&) {
      widen(cells_of(row));
      type_width = std::max(type_width, std::min(columns_of(row.type), kWidestType));
    });
    const auto write_line = [&](const auto& cells, std::string_view type,
                                std::string_view function) {
      std::string line;
      for (std::size_t column = 0; column < widths.size(); ++column) {
        line += fmt::format("{:>{}} ", cells[column], widths[column]);
      }
      line += type;
      if (!function.empty()) {
        line.append(type_width - std::min(type_width, columns_of(type)), ' ');
        line += fmt::format("{}{}", hprof::kBeforeFunction, function);
      }
      write_(line + '\n');
    };
    write_(fmt::format("SITES BEGIN (ordered by {}) {}", order_name(), hprof::date_line(now)));
    write_(fmt::format("{:>{}} {:>{}} {:>{}} {:>{}} class\n", "percent",
                       widths[0] + widths[1] + widths[2] + 2, "live", widths[3] + widths[4] + 1,
                       "alloc'ed", widths[5] + widths[6] + 1, "stack", widths[7]));
    write_line(kHeadings, "name", table_.traces.size() > 1 ? "function" : "");
    const std::vector<Relevance> relevances = relevances_of_places();
    for_each_row([&](const hprof::Row& row, const SiteRow& site) {
      write_line(cells_of(row), row.type.empty() ? hprof::kUnknownType : row.type,
                 blamed_function(site.trace, relevances));
    });
    write_(hprof::kSitesEnd);
  }

  void write_traces() {
    for (StackId trace : traces_) {
      std::string text = hprof::trace_heading(numbers_[trace]);
      if (trace == StackId::empty) text += hprof::kEmptyTrace;
      for (; trace != StackId::empty; trace = table_.traces[trace].caller) {
        const FrameId place = table_.traces[trace].frame;
        if (frame_lines_[place].empty()) frame_lines_[place] = line_of(table_.places[place]);
        text += frame_lines_[place];
      }
      write_(text);
    }
  }

 private:
  const char* order_name() const {
    constexpr std::array kOrders = {"live bytes", "allocated bytes", "live objects",
                                    "allocated objects"};
    return kOrders[index_of(table_.order)];
  }

  template <class Visit>
  void for_each_row(const Visit& visit) const {
    std::uint64_t rank = 0;
    std::uint64_t so_far = 0;
    for (const SiteRow& row : table_.rows) {
      const std::uint64_t amount = row.measure(table_.order);
      so_far += amount;
      const std::string type = printable(profile_.strings[row.type]);
      visit(hprof::Row{++rank, hprof::percent(amount, table_.whole),
                       hprof::percent(so_far, table_.whole), row.live.bytes, row.live.blocks,
                       row.allocated.bytes, row.allocated.blocks, numbers_[row.trace], type},
            row);
    }
  }

  std::vector<Relevance> relevances_of_places() const {
    std::vector<Relevance> relevances;
    relevances.reserve(table_.places.size());
    for (const CodePlace& place : table_.places)
      relevances.push_back(relevance_of(profile_, place));
    return relevances;
  }

  // The innermost of the trace's most relevant places, as in the summary.
  std::string blamed_function(StackId trace, const std::vector<Relevance>& relevances) const {
    if (trace == StackId::empty) return "";
    FrameId blamed = table_.traces[trace].frame;
    for (; trace != StackId::empty; trace = table_.traces[trace].caller) {
      const FrameId place = table_.traces[trace].frame;
      if (relevances[index_of(place)] > relevances[index_of(blamed)]) blamed = place;
    }
    return printable(brief_name_of(profile_, table_.places[blamed]));
  }

  std::string line_of(const CodePlace& place) const {
    std::string function = name_of(profile_, place);
    std::string_view file = profile_.strings[place.location.file];
    if (rules_of(place.language).is_machine_code) {
      function = short_function_name(function);
      file = file.empty() ? profile_.modules[place.module].name() : file_name_of(file);
    }
    return hprof::frame_line(printable(function), printable(file), place.location.line);
  }

  const Profile& profile_;
  const SiteTable& table_;
  std::function<void(std::string_view)> write_;
  std::vector<StackId> traces_;  // By number.
  Table<StackId, std::uint64_t> numbers_;
  Table<FrameId, std::string> frame_lines_;
};

std::string notes_on_accuracy(const Profile& profile) {
  std::string notes;
  if (profile.sample_interval_bytes != 0) {
    notes += hprof::estimate_note(profile.sample_interval_bytes);
  }
  if (!profile.complete) notes += hprof::kIncompleteNote;
  return notes;
}

}  // namespace

void write_sites_report(const Profile& profile, const SiteTable& table, std::time_t now,
                        const std::function<void(std::string_view)>& write) {
  if (profile.sample_interval_bytes != 0) {
    write(hprof::estimate_note(profile.sample_interval_bytes));
  }
  HprofWriter writer(profile, table, write);
  writer.write_aligned_table(now);
  writer.write_traces();
}

std::string write_hprof(const Profile& profile, const SiteTable& table, std::time_t now) {
  std::string notes = notes_on_accuracy(profile);
  if (profile.subject == Subject::heap_blocks) notes += hprof::kNativeNote;
  if (profile.subject == Subject::pages) notes += hprof::kPagesNote;
  std::string text = hprof::file_header(now, notes);
  HprofWriter writer(profile, table, [&](std::string_view piece) { text += piece; });
  writer.write_traces();
  writer.write_table(now);
  return text;
}

}  // namespace cairn
