#pragma once

#include <cstdint>

// The field numbers of profile.proto.
namespace cairn::pprof {

enum : std::uint32_t {
  sample_type = 1,
  sample,
  mapping,
  location,
  function,
  string_table,
  time_nanos = 9,
  duration_nanos,
  period_type,
  period,
  comment,
  default_sample_type,
};
enum : std::uint32_t { value_type = 1, value_unit };
enum : std::uint32_t { sample_location_id = 1, sample_value, sample_label };
enum : std::uint32_t { label_key = 1, label_text };
enum : std::uint32_t {
  mapping_id = 1,
  mapping_start,
  mapping_limit,
  mapping_file_offset,
  mapping_filename,
  mapping_build_id,
  mapping_has_functions,
  mapping_has_filenames,
  mapping_has_line_numbers,
  mapping_has_inline_frames,
};
enum : std::uint32_t { location_id = 1, location_mapping_id, location_address, location_line };
enum : std::uint32_t { line_function_id = 1, line_number };
enum : std::uint32_t { function_id = 1, function_name, function_system_name, function_filename };

}  // namespace cairn::pprof
