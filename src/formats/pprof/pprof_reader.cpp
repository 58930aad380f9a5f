#include "formats/pprof/pprof_reader.h"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <unordered_map>

#include "base/error.h"
#include "formats/cairn/message.h"
#include "formats/massif/text_limits.h"
#include "formats/pprof/fields.h"
#include "formats/sampled.h"
#include "formats/site_importer.h"

namespace cairn {
namespace {

using protozero::pbf_wire_type;

// A repeated number may be packed or not.
void read_numbers(std::string_view message, std::uint32_t field,
                  std::vector<std::uint64_t>& numbers) {
  numbers.clear();
  const auto add = [&](std::uint64_t number) {
    if (numbers.size() == kDeepestTree) {
      throw Error("has a sample with more than the limit of {} frames or values", kDeepestTree);
    }
    numbers.push_back(number);
  };
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next(field);) {
    if (reader.wire_type() == pbf_wire_type::varint) {
      add(reader.get_uint64());
    } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
      for (const std::uint64_t number : reader.get_packed_uint64()) add(number);
    } else {
      reader.skip();
    }
  }
}

class PprofDecoder {
 public:
  explicit PprofDecoder(std::string_view content) : content_(content), message_(content) {}

  Profile decode() && {
    count_entries();
    message_.for_each(pprof::string_table, [&](std::string_view text) { texts_.push_back(text); });
    find_columns();
    for_each(pprof::mapping, &PprofDecoder::read_mapping);
    for_each(pprof::function, &PprofDecoder::read_function);
    for_each(pprof::location, &PprofDecoder::read_location);
    profile_.time_units = {TimeUnit::milliseconds};
    SiteImporter sites(profile_, std::array{Moment()});
    message_.for_each(pprof::sample, [&](std::string_view sample) { read_sample(sample, sites); });
    // The first mapping is the program.
    if (profile_.modules.size() > 1 && !profile_.modules[ModuleId{1}].path.empty()) {
      profile_.processes[0].command = {profile_.modules[ModuleId{1}].path};
    }
    read_notes();
    sites.finish();
    return std::move(profile_);
  }

 private:
  enum Value : std::uint8_t { live_bytes, live_blocks, allocated_bytes, allocations };

  void for_each(std::uint32_t field, void (PprofDecoder::*read)(const schema::Message&)) {
    message_.for_each(field,
                      [&](std::string_view bytes) { (this->*read)(schema::Message(bytes)); });
  }

  void count_entries() {
    for (protozero::pbf_reader reader(content_.data(), content_.size()); reader.next();
         reader.skip()) {
      check_entry_count(++entries_);
    }
  }

  std::string_view text_at(std::uint64_t index) const {
    if (index >= texts_.size()) throw Error("is a damaged pprof profile: a string is missing");
    return texts_[index];
  }
  std::string_view text_in(const schema::Message& message, std::uint32_t field) const {
    return text_at(message.number(field));
  }
  // Many entries can name one long string, which must not be copied or hashed for each.
  StringId string_in(const schema::Message& message, std::uint32_t field) {
    const std::uint64_t index = message.number(field);
    const auto [entry, is_new] = strings_.try_emplace(index);
    if (is_new) entry->second = profile_.strings.intern(text_at(index));
    return entry->second;
  }

  template <class Row>
  static const Row& find_by_id(const std::unordered_map<std::uint64_t, Row>& rows, std::uint64_t id,
                               const char* kind) {
    const auto found = rows.find(id);
    if (found == rows.end()) throw Error("is a damaged pprof profile: {} {} is missing", kind, id);
    return found->second;
  }

  // TCMalloc has "objects" and "space". They are of allocations if the first is the default.
  void find_columns() {
    const bool is_cumulative = text_in(message_, pprof::default_sample_type) == "objects";
    const std::array<std::pair<std::string_view, Value>, 6> known = {
        {{"inuse_space", live_bytes},
         {"inuse_objects", live_blocks},
         {"alloc_space", allocated_bytes},
         {"alloc_objects", allocations},
         {"space", is_cumulative ? allocated_bytes : live_bytes},
         {"objects", is_cumulative ? allocations : live_blocks}}};
    std::string_view last_type;
    message_.for_each(pprof::sample_type, [&](std::string_view bytes) {
      last_type = text_in(schema::Message(bytes), pprof::value_type);
      for (const auto& [name, value] : known) {
        if (name == last_type) columns_[value] = column_count_;
      }
      ++column_count_;
    });
    const bool has_allocations = columns_[allocated_bytes] && columns_[allocations];
    if (!columns_[live_bytes] && !has_allocations) {
      throw Error("is a pprof profile of \"{}\", and not of the heap", last_type.substr(0, 100));
    }
    if (!has_allocations) columns_[allocated_bytes] = columns_[allocations] = std::nullopt;
    if (!columns_[live_bytes]) {
      profile_.warnings.emplace_back("this profile has only allocations, and not what is live");
    }
    counts_blocks_ = columns_[live_blocks].has_value();
  }

  void read_mapping(const schema::Message& mapping) {
    constexpr std::size_t kMostMappings = 100'000;
    constexpr std::size_t kLongestPath = 4096;
    const std::string_view path = text_in(mapping, pprof::mapping_filename);
    const std::string_view build_id = text_in(mapping, pprof::mapping_build_id);
    if (profile_.modules.size() > kMostMappings || path.size() + build_id.size() > kLongestPath) {
      throw Error("has more than the limit of {} mappings, or a path of over {} bytes",
                  kMostMappings, kLongestPath);
    }
    modules_[mapping.number(pprof::mapping_id)] = profile_.modules.add(
        {std::string(path), std::string(build_id),
         mapping.number(pprof::mapping_start) - mapping.number(pprof::mapping_file_offset)});
  }

  // The system's name is the fuller one, unless it is mangled.
  void read_function(const schema::Message& function) {
    const std::string_view whole = text_in(function, pprof::function_system_name);
    const bool is_usable = !whole.empty() && !whole.starts_with("_Z") && !whole.starts_with("_R");
    const bool has_name = !text_in(function, pprof::function_name).empty();
    functions_[function.number(pprof::function_id)] = {
        string_in(function,
                  is_usable || !has_name ? pprof::function_system_name : pprof::function_name),
        string_in(function, pprof::function_filename)};
  }

  void read_location(const schema::Message& location) {
    Frame frame{location.number(pprof::location_address)};
    if (const std::uint64_t mapping = location.number(pprof::location_mapping_id)) {
      frame.module = find_by_id(modules_, mapping, "mapping");
    }
    location.for_each(pprof::location_line, [&](std::string_view bytes) {
      check_entry_count(++entries_);
      const schema::Message line(bytes);
      const std::uint64_t function = line.number(pprof::line_function_id);
      if (function == 0) return;
      Location place = find_by_id(functions_, function, "function");
      const std::uint64_t number = line.number(pprof::line_number);
      place.line = number > UINT32_MAX ? 0 : static_cast<std::uint32_t>(number);
      frame.locations.push_back(place);
    });
    if (frame.locations.size() == 1 && is_stand_in_name(frame)) frame.locations.clear();
    const bool is_nothing = frame == Frame();
    frames_[location.number(pprof::location_id)] =
        is_nothing ? std::nullopt : std::optional(profile_.frames.add(std::move(frame)));
  }

  // cairn's own export gives a name even to code that has none.
  bool is_stand_in_name(const Frame& frame) const {
    const std::string_view name = profile_.strings[frame.locations[0].function];
    const std::uint64_t offset = frame.address - profile_.modules[frame.module].load_bias;
    return name == "(unknown)" ||
           (frame.module != ModuleId::none && name.ends_with(fmt::format("+{:#x}", offset)));
  }

  void read_sample(std::string_view sample, SiteImporter& sites) {
    read_numbers(sample, pprof::sample_location_id, numbers_);
    stack_.clear();
    for (const std::uint64_t id : numbers_) {
      if (const std::optional<FrameId> frame = find_by_id(frames_, id, "location")) {
        stack_.push_back(*frame);
      }
    }
    StringId type = StringId::empty;
    schema::Message(sample).for_each(pprof::sample_label, [&](std::string_view bytes) {
      const schema::Message label(bytes);
      if (text_in(label, pprof::label_key) == "type") type = string_in(label, pprof::label_text);
    });
    read_numbers(sample, pprof::sample_value, numbers_);
    if (numbers_.size() != column_count_) {
      throw Error("is a damaged pprof profile: a sample has {} values, and not {}", numbers_.size(),
                  column_count_);
    }
    std::array<std::uint64_t, 4> values{};
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = columns_[index] ? numbers_[*columns_[index]] : 0;
      if (values[index] >> 63 != 0) {
        throw Error(
            "has amounts below zero, as a difference does; give both profiles to cairn diff");
      }
    }
    has_bytes_ |= values[live_bytes] != 0;
    has_counts_ |= (values[live_blocks] | values[allocations]) != 0;
    sites.add(stack_, type, {values[allocated_bytes], values[allocations]},
              std::array{Amount{values[live_bytes], values[live_blocks]}});
  }

  void read_notes() {
    // An export of one of Massif's files has zeros for the counts that it does not know.
    const bool knows_counts = has_counts_ || !has_bytes_;
    profile_.measures = {};
    if (knows_counts && columns_[allocations]) {
      profile_.measures = counts_blocks_ ? Measures{Measure::live_blocks, Measure::allocations}
                                         : Measures{Measure::allocations};
    } else if (knows_counts && counts_blocks_) {
      profile_.measures = {Measure::live_blocks};
    }
    constexpr std::size_t kMostComments = 20;
    constexpr std::size_t kLongestComment = 1000;
    read_numbers(content_, pprof::comment, numbers_);
    numbers_.resize(std::min(numbers_.size(), kMostComments));
    for (const std::uint64_t comment : numbers_) {
      profile_.warnings.emplace_back(text_at(comment).substr(0, kLongestComment));
    }
    const std::uint64_t period = message_.number(pprof::period);
    if (period > 1 && period <= UINT32_MAX) mark_as_sampled(profile_, period);
  }

  std::string_view content_;
  schema::Message message_;
  Profile profile_;
  std::size_t entries_ = 0;
  std::vector<std::string_view> texts_;
  std::array<std::optional<std::size_t>, 4> columns_;  // By Value.
  std::size_t column_count_ = 0;
  bool counts_blocks_ = false;
  bool has_bytes_ = false;
  bool has_counts_ = false;
  std::unordered_map<std::uint64_t, StringId> strings_;
  std::unordered_map<std::uint64_t, ModuleId> modules_;
  std::unordered_map<std::uint64_t, Location> functions_;
  std::unordered_map<std::uint64_t, std::optional<FrameId>> frames_;
  std::vector<std::uint64_t> numbers_;
  std::vector<FrameId> stack_;
};

}  // namespace

// The format has no magic number, but no text has the bytes of a sample type in their place.
bool looks_like_pprof(std::string_view content) {
  constexpr char kTypeTag = pprof::value_type << 3;
  constexpr std::size_t kLongestSampleType = 22;
  try {
    for (protozero::pbf_reader reader(content.data(), content.size()); reader.next();) {
      if (reader.tag() != pprof::sample_type) {
        if (reader.tag() > pprof::default_sample_type + 1) return false;
        reader.skip();
        continue;
      }
      if (reader.wire_type() != pbf_wire_type::length_delimited) return false;
      const protozero::data_view type = reader.get_view();
      return type.size() >= 2 && type.size() <= kLongestSampleType && type.data()[0] == kTypeTag;
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return false;
}

Profile read_pprof(std::string_view content) {
  try {
    return PprofDecoder(content).decode();
  } catch (const protozero::exception& error) {
    throw Error("is a pprof profile that is cut short or damaged ({})", error.what());
  }
}

}  // namespace cairn
