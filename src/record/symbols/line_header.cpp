#include "record/symbols/line_header.h"

#include <dwarf.h>

#include <utility>

#include "record/symbols/byte_reader.h"

namespace cairn {
namespace {

// Version 5 lists folders and files alike: a layout, then entries that follow it.
std::vector<LineHeader::File> read_path_list(ByteReader& reader, DwarfFile& dwarf,
                                             std::size_t offset_size) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> layout(reader.byte());
  for (auto& [content, form] : layout) {
    content = reader.unsigned_leb();
    form = reader.unsigned_leb();
  }
  const auto string_in = [&](std::string_view section) {
    ByteReader strings(section, reader.number(offset_size));
    const std::string_view text = strings.c_string();
    if (strings.failed()) dwarf.note_damage("the name of a source file");
    return text;
  };

  std::vector<LineHeader::File> entries;
  const std::uint64_t count = reader.unsigned_leb();
  while (entries.size() < count && !layout.empty() && !reader.failed()) {
    LineHeader::File& entry = entries.emplace_back();
    for (const auto& [content, form] : layout) {
      std::string_view text;
      std::uint64_t number = 0;
      switch (form) {
        case DW_FORM_string: text = reader.c_string(); break;
        case DW_FORM_line_strp: text = string_in(dwarf.line_strings()); break;
        case DW_FORM_strp: text = string_in(dwarf.strings()); break;
        case DW_FORM_udata: number = reader.unsigned_leb(); break;
        case DW_FORM_data1: number = reader.number(1); break;
        case DW_FORM_data2: number = reader.number(2); break;
        case DW_FORM_data4: number = reader.number(4); break;
        case DW_FORM_data8: number = reader.number(8); break;
        case DW_FORM_data16: reader.take(16); break;
        case DW_FORM_block: reader.take(reader.unsigned_leb()); break;
        default: reader.fail();
      }
      if (content == DW_LNCT_path) entry.name = text;
      if (content == DW_LNCT_directory_index) entry.folder = number;
    }
  }
  return entries;
}

// Before version 5 both lists count from 1, and end with an empty name.
void read_early_path_lists(ByteReader& reader, std::string_view compile_folder,
                           LineHeader& header) {
  header.folders = {compile_folder};
  for (auto name = reader.c_string(); !name.empty(); name = reader.c_string()) {
    header.folders.push_back(name);
  }
  header.files.resize(1);
  for (auto name = reader.c_string(); !name.empty(); name = reader.c_string()) {
    header.files.push_back({name, reader.unsigned_leb()});
    reader.unsigned_leb();  // Time.
    reader.unsigned_leb();  // Size.
  }
}

}  // namespace

std::optional<LineHeader> read_line_header(DwarfFile& dwarf, std::uint64_t offset,
                                           std::string_view compile_folder) {
  ByteReader unit(dwarf.line_program_at(offset));
  const std::size_t offset_size = unit.unit_length().offset_size;
  LineHeader header;
  header.version = unit.number(2);
  if (header.version < 2 || header.version > 5) return std::nullopt;
  if (header.version == 5) unit.take(2);  // The sizes of addresses and segments.
  ByteReader reader(unit.take(unit.number(offset_size)));
  header.program = unit.rest();

  header.instruction_size = reader.byte();
  if (header.version >= 4) reader.byte();  // Operations an instruction: 1, except on VLIW.
  reader.byte();  // Whether rows begin statements, which matters only to debuggers.
  header.line_base = static_cast<std::int8_t>(reader.byte());
  header.line_range = reader.byte();
  header.operand_counts = reader.take(std::uint64_t{reader.byte()} - 1);

  if (header.version == 5) {
    for (const LineHeader::File& folder : read_path_list(reader, dwarf, offset_size)) {
      header.folders.push_back(folder.name);
    }
    header.files = read_path_list(reader, dwarf, offset_size);
  } else {
    read_early_path_lists(reader, compile_folder, header);
  }
  if (reader.failed() || header.line_range == 0) return std::nullopt;
  return header;
}

}  // namespace cairn
