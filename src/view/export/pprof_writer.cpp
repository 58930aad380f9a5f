#include "view/export/pprof_writer.h"

#include <algorithm>
#include <array>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "analysis/code_place.h"
#include "analysis/languages/language_rules.h"
#include "analysis/processes.h"
#include "base/plain_text.h"
#include "formats/compression.h"
#include "formats/pprof/fields.h"

namespace cairn {
namespace {

class PprofEncoder {
 public:
  explicit PprofEncoder(const Profile& profile)
      : profile_(profile), used_(profile.frames.size()), last_addresses_(profile.modules.size()) {}

  std::string encode(const Process& process, const Breakdown& live) && {
    put_value_type(pprof::sample_type, "alloc_objects", "count");
    put_value_type(pprof::sample_type, "alloc_space", "bytes");
    put_value_type(pprof::sample_type, "inuse_objects", "count");
    put_value_type(pprof::sample_type, "inuse_space", "bytes");
    put_value_type(pprof::period_type, "space", "bytes");
    message_.add_uint64(pprof::period, std::max<std::uint64_t>(profile_.sample_interval_bytes, 1));
    message_.add_uint64(pprof::default_sample_type, text_id("inuse_space"));
    // Like Go's heap profile, a numbered one has a time and no duration: its totals are cumulative.
    if (profile_.taken_unix_microseconds != 0) {
      message_.add_uint64(pprof::time_nanos, profile_.taken_unix_microseconds * 1000);
    } else if (!process.timeline.empty()) {
      message_.add_uint64(pprof::duration_nanos, process.timeline.back().time.microseconds * 1000);
    }
    for (const std::string& warning : profile_.warnings) {
      message_.add_uint64(pprof::comment, text_id(warning));
    }
    for (const SiteId site : process.sites.ids()) put_sample(process.sites[site], live[site]);
    for (const FrameId frame : profile_.frames.ids()) {
      if (used_[index_of(frame)]) put_location(index_of(frame) + 1, profile_.frames[frame]);
    }
    put_location(unknown_location(), Frame());
    put_mappings(process);
    put_functions();
    for (std::size_t index = 0; index < strings_.size(); ++index) {
      message_.add_string(pprof::string_table, printable(strings_[static_cast<StringId>(index)]));
    }
    return std::move(bytes_);
  }

 private:
  std::uint64_t text_id(std::string_view text) { return index_of(strings_.intern(text)); }
  std::uint64_t unknown_location() const { return profile_.frames.size() + 1; }

  void put_value_type(std::uint32_t field, std::string_view type, std::string_view unit) {
    protozero::pbf_writer value(message_, field);
    value.add_uint64(pprof::value_type, text_id(type));
    value.add_uint64(pprof::value_unit, text_id(unit));
  }

  void put_sample(const Site& site, const Amount& live) {
    if (site.allocated == Amount() && live == Amount()) return;
    protozero::pbf_writer sample(message_, pprof::sample);
    {
      protozero::packed_field_uint64 locations(sample, pprof::sample_location_id);
      if (site.stack == StackId::empty) locations.add_element(unknown_location());
      for (StackId id = site.stack; id != StackId::empty; id = profile_.stacks[id].caller) {
        const std::size_t frame = index_of(profile_.stacks[id].frame);
        used_[frame] = true;
        locations.add_element(frame + 1);
      }
    }
    const std::array values = {site.allocated.blocks, site.allocated.bytes, live.blocks,
                               live.bytes};
    sample.add_packed_uint64(pprof::sample_value, values.begin(), values.end());
    if (site.type == StringId::empty) return;
    protozero::pbf_writer label(sample, pprof::sample_label);
    label.add_uint64(pprof::label_key, text_id("type"));
    label.add_uint64(pprof::label_text, text_id(profile_.strings[site.type]));
  }

  void put_location(std::uint64_t id, const Frame& frame) {
    protozero::pbf_writer location(message_, pprof::location);
    location.add_uint64(pprof::location_id, id);
    location.add_uint64(pprof::location_mapping_id, index_of(frame.module));
    location.add_uint64(pprof::location_address, frame.address);
    last_addresses_[frame.module] = std::max(last_addresses_[frame.module], frame.address);
    for (const CodePlace& place : places_of(profile_, frame)) {
      const std::pair key(strings_.intern(name_of(profile_, place)), place.location.file);
      protozero::pbf_writer line(location, pprof::location_line);
      const auto [function, is_new] = functions_.try_emplace(key, functions_.size() + 1);
      if (is_new)
        short_names_.push_back(text_id(rules_of(place.language).short_name(strings_[key.first])));
      line.add_uint64(pprof::line_function_id, function->second);
      line.add_uint64(pprof::line_number, place.location.line);
    }
  }

  // pprof takes the first for the program.
  void put_mappings(const Process& process) {
    std::vector<ModuleId> order;
    for (const ModuleId id : profile_.modules.ids()) {
      if (id != ModuleId::none) order.push_back(id);
    }
    std::stable_partition(order.begin(), order.end(), [&](ModuleId id) {
      return profile_.modules[id].name() == program_name_of(process);
    });
    for (const ModuleId id : order) {
      const Module& module = profile_.modules[id];
      protozero::pbf_writer mapping(message_, pprof::mapping);
      mapping.add_uint64(pprof::mapping_id, index_of(id));
      mapping.add_uint64(pprof::mapping_start, module.load_bias);
      mapping.add_uint64(pprof::mapping_limit, std::max(module.load_bias, last_addresses_[id]) + 1);
      mapping.add_uint64(pprof::mapping_filename, text_id(module.path));
      mapping.add_uint64(pprof::mapping_build_id, text_id(module.build_id));
      // So that pprof does not look for names in whatever file has that path now.
      for (const auto field : {pprof::mapping_has_functions, pprof::mapping_has_filenames,
                               pprof::mapping_has_line_numbers, pprof::mapping_has_inline_frames}) {
        mapping.add_bool(field, true);
      }
    }
  }

  void put_functions() {
    for (const auto& [key, id] : functions_) {
      protozero::pbf_writer function(message_, pprof::function);
      function.add_uint64(pprof::function_id, id);
      function.add_uint64(pprof::function_name, short_names_[id - 1]);
      // pprof would take Python's <module> for the arguments of a C++ template, and erase it.
      if (!is_python_source(strings_[key.first], profile_.strings[key.second])) {
        function.add_uint64(pprof::function_system_name, index_of(key.first));
      }
      function.add_uint64(pprof::function_filename, text_id(profile_.strings[key.second]));
    }
  }

  const Profile& profile_;
  std::vector<bool> used_;  // By frame.
  Table<ModuleId, std::uint64_t> last_addresses_;
  StringTable strings_;
  // By name, in strings_, and file, in the profile's strings.
  std::map<std::pair<StringId, StringId>, std::uint64_t> functions_;
  std::vector<std::uint64_t> short_names_;  // By function, from 0.
  std::string bytes_;
  protozero::pbf_writer message_{bytes_};
};

}  // namespace

std::string write_pprof(const Profile& profile, const Process& process, const Breakdown& live) {
  return gzip(PprofEncoder(profile).encode(process, live));
}

}  // namespace cairn
