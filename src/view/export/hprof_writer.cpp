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
    constexpr std::array kOrders = {"live bytes", "allocated bytes", "live objects",
                                    "allocated objects"};
    write_(hprof::sites_begin(now, kOrders[index_of(table_.order)]));
    const std::uint64_t total = table_.whole;
    std::uint64_t rank = 0;
    std::uint64_t so_far = 0;
    for (const SiteRow& row : table_.rows) {
      const std::uint64_t amount = row.measure(table_.order);
      so_far += amount;
      write_(hprof::row_line({++rank, hprof::percent(amount, total), hprof::percent(so_far, total),
                              row.live.bytes, row.live.blocks, row.allocated.bytes,
                              row.allocated.blocks, numbers_[row.trace],
                              printable(profile_.strings[row.type])}));
    }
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
  writer.write_table(now);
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
