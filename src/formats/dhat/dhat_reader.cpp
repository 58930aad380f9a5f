#include "formats/dhat/dhat_reader.h"

#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "base/name_list.h"
#include "formats/massif/frame_label.h"
#include "formats/massif/scanning.h"
#include "formats/massif/text_limits.h"
#include "formats/site_importer.h"

namespace cairn {
namespace {

constexpr std::string_view kDhatVersionKey = "\"dhatFileVersion\"";

// Bytes and blocks: in total, at the global peak, and at the end.
constexpr std::array<std::string_view, 6> kDhatAmounts = {"tb", "tbk", "gb", "gbk", "eb", "ebk"};

// DHAT's word for a site.
struct ProgramPoint {
  std::array<std::optional<std::uint64_t>, kDhatAmounts.size()> amounts;
  std::vector<std::uint32_t> frames;  // Innermost first. They index the labels.
};

// Keeps only what cairn uses. A file's counts of accesses can be many times larger than that.
class DhatParser : public nlohmann::json::json_sax_t {
 public:
  std::map<std::string, std::string> texts;  // At the top level, as are the numbers.
  std::map<std::string, std::uint64_t> numbers;
  std::vector<ProgramPoint> points;
  std::vector<std::string> labels;
  bool has_points = false;

  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool binary(binary_t& /*value*/) override { return other_value(); }
  bool number_integer(number_integer_t /*value*/) override { return other_value(); }
  // A tool that rewrites JSON may spell a whole number as 1.0 or 1e6.
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    const bool is_whole = value >= 0 && value < 0x1p63 && value == std::floor(value);
    return is_whole ? number_unsigned(static_cast<number_unsigned_t>(value)) : other_value();
  }

  bool number_unsigned(number_unsigned_t value) override {
    if (depth_ == 1 && is_any(top_key_, {"dhatFileVersion", "tg", "te"})) {
      numbers[top_key_] = value;
    } else if (const std::optional<std::size_t> amount = wanted_amount()) {
      points.back().amounts[*amount] = value;
    } else if (is_in_frames()) {
      if (points.back().frames.size() == kDeepestTree || ++frames_ > kMostStackFrames) {
        throw Error(
            "has a stack of over {} frames, or over {} million in all, which are the limits",
            kDeepestTree, kMostStackFrames / 1'000'000);
      }
      points.back().frames.push_back(
          static_cast<std::uint32_t>(std::min<std::uint64_t>(value, UINT32_MAX)));
    } else {
      return other_value();
    }
    return true;
  }

  bool string(string_t& value) override {
    if (depth_ == 1 && is_any(top_key_, {"mode", "tu", "cmd"})) {
      texts[top_key_] = value;
    } else if (depth_ == 2 && top_key_ == "ftbl") {
      labels.push_back(value);
      check_entry_count(points.size() + labels.size());
    } else {
      return other_value();
    }
    return true;
  }

  bool key(string_t& name) override {
    if (depth_ == 1) top_key_ = name;
    if (depth_ == 3) point_key_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ != 2 || top_key_ != "pps") return other_value() && go_deeper();
    points.emplace_back();
    check_entry_count(points.size() + labels.size());
    return go_deeper();
  }
  bool start_array(std::size_t /*size*/) override {
    has_points |= depth_ == 1 && top_key_ == "pps";
    return other_value() && go_deeper();
  }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    --depth_;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& fault) override {
    const std::string_view what = fault.what();
    throw Error("is a DHAT file that is cut short or damaged: {}",
                what.substr(what.find(' ') + 1, 200));
  }

 private:
  bool is_in_point() const { return top_key_ == "pps" && !points.empty(); }
  bool is_in_frames() const { return depth_ == 4 && is_in_point() && point_key_ == "fs"; }
  std::optional<std::size_t> wanted_amount() const {
    if (depth_ != 3 || !is_in_point()) return std::nullopt;
    const auto* const found = std::ranges::find(kDhatAmounts, point_key_);
    if (found == kDhatAmounts.end()) return std::nullopt;
    return found - kDhatAmounts.begin();
  }

  bool other_value() const {
    if (wanted_amount() || is_in_frames()) {
      throw Error(R"(is a damaged DHAT file: "{}" of entry {} of "pps" is not a whole number)",
                  point_key_, points.size());
    }
    if (depth_ == 2 && is_any(top_key_, {"pps", "ftbl"})) {
      throw Error(R"(is a damaged DHAT file: "{}" has an entry of the wrong kind)", top_key_);
    }
    return true;
  }

  bool go_deeper() {
    constexpr int kDeepestNesting = 16;
    if (++depth_ > kDeepestNesting) {
      throw Error("is JSON that is nested deeper than the limit of {} levels", kDeepestNesting);
    }
    return true;
  }

  int depth_ = 0;
  std::string top_key_;
  std::string point_key_;
  std::uint64_t frames_ = 0;
};

class DhatImporter {
 public:
  explicit DhatImporter(DhatParser& file) : file_(file) {}

  Profile to_profile() && {
    check_kind();
    for (const std::string& label : file_.labels) add_frame(parse_frame_label(label));
    profile_.measures = counted_measures();
    SiteImporter sites(profile_, moments());
    std::size_t number = 0;
    for (const ProgramPoint& point : file_.points) add_point(point, ++number, sites);
    if (!file_.texts["cmd"].empty()) {
      std::istringstream words(file_.texts["cmd"]);
      profile_.processes[0].command.assign(std::istream_iterator<std::string>(words), {});
    }
    sites.finish();
    return std::move(profile_);
  }

 private:
  std::uint64_t number_named(const std::string& key) const {
    const auto found = file_.numbers.find(key);
    if (found == file_.numbers.end()) {
      throw Error("is a damaged DHAT file: \"{}\" is missing, or is not a whole number", key);
    }
    return found->second;
  }

  void check_kind() const {
    constexpr std::uint64_t kKnownVersion = 2;
    if (const std::uint64_t version = number_named("dhatFileVersion"); version != kKnownVersion) {
      throw Error("is a DHAT file of version {}; cairn reads version {}, from Valgrind 3.17 on",
                  version, kKnownVersion);
    }
    if (const std::string& mode = file_.texts["mode"]; !mode.ends_with("heap")) {
      throw Error("is a DHAT file of the mode \"{}\"; record with --mode=heap",
                  mode.substr(0, 100));
    }
    if (!file_.has_points) throw Error("is a damaged DHAT file: it has no list \"pps\"");
  }

  std::array<Moment, 2> moments() {
    const std::string& unit = file_.texts["tu"];
    if (!is_any(unit, {"instrs", "µs"})) {
      throw Error(R"(is a DHAT file whose unit of time, "tu", is the unknown "{}")",
                  unit.substr(0, 100));
    }
    const std::uint64_t peak = number_named("tg");
    const std::uint64_t end = std::max(peak, number_named("te"));
    profile_.time_units = {unit == "instrs" ? TimeUnit::instructions : TimeUnit::milliseconds};
    if (unit == "instrs") return {{{.instructions = peak}, {.instructions = end}}};
    return {{{.microseconds = peak}, {.microseconds = end}}};
  }

  void add_frame(ParsedLabel label) {
    // Valgrind's own malloc is the first frame of every stack.
    if (label.file.ends_with("vg_replace_malloc.c") || contains_any(label.module, {"vgpreload_"})) {
      frames_.emplace_back();
      return;
    }
    // Rust's places end in a column, which the label's reader has taken for the line.
    if (const std::size_t colon = label.file.rfind(':'); colon != label.file.npos) {
      if (const auto line = whole_number(label.file.substr(colon + 1));
          line && *line <= UINT32_MAX) {
        label.line = static_cast<std::uint32_t>(*line);
        label.file = label.file.substr(0, colon);
      }
    }
    Frame frame{label.address};
    if (!label.module.empty()) {
      ModuleId& module = modules_[label.module];
      if (module == ModuleId::none) module = profile_.modules.add({std::string(label.module)});
      frame.module = module;
    }
    if (!label.function.empty()) {
      frame.locations = {{profile_.strings.intern(label.function),
                          profile_.strings.intern(label.file), label.line}};
    }
    frames_.emplace_back(profile_.frames.add(std::move(frame)));
  }

  void add_point(const ProgramPoint& point, std::size_t number, SiteImporter& sites) {
    std::array<std::uint64_t, kDhatAmounts.size()> values{};
    for (std::size_t index = 0; index < values.size(); ++index) {
      const std::optional<std::uint64_t>& value = point.amounts[index];
      if (!value) {
        throw Error(R"(is a damaged DHAT file: entry {} of "pps" has no "{}")", number,
                    kDhatAmounts[index]);
      }
      values[index] = *value;
    }
    stack_.clear();
    for (const std::uint32_t index : point.frames) {
      if (index >= frames_.size()) {
        throw Error(R"(is a damaged DHAT file: "ftbl" has no frame {})", index);
      }
      if (const std::optional<FrameId> frame = frames_[index]) stack_.push_back(*frame);
    }
    sites.add(stack_, StringId::empty, {values[0], values[1]},
              std::array{Amount{values[2], values[3]}, Amount{values[4], values[5]}});
  }

  DhatParser& file_;
  Profile profile_;
  std::map<std::string_view, ModuleId> modules_;
  std::vector<std::optional<FrameId>> frames_;
  std::vector<FrameId> stack_;
};

// Other text, such as a title, may come before the object.
std::size_t start_of_dhat_object(std::string_view content) {
  constexpr std::size_t kLongestLead = 65536;
  const std::string_view lead = content.substr(0, kLongestLead);
  for (std::size_t at = lead.find('{'); at != lead.npos; at = lead.find('{', at + 1)) {
    const std::size_t next = lead.find_first_not_of(" \t\r\n", at + 1);
    if (next != lead.npos && lead[next] == '"') return at;
  }
  return content.npos;
}

}  // namespace

bool looks_like_dhat(std::string_view content) {
  const std::size_t start = start_of_dhat_object(content);
  return start != content.npos && content.find(kDhatVersionKey, start) != content.npos;
}

Profile read_dhat(std::string_view content) {
  content.remove_prefix(std::min(content.size(), start_of_dhat_object(content)));
  DhatParser file;
  nlohmann::json::sax_parse(content, &file, nlohmann::json::input_format_t::json, /*strict=*/false);
  return DhatImporter(file).to_profile();
}

}  // namespace cairn
