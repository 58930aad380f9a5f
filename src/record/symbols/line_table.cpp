#include "record/symbols/line_table.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>

#include "record/symbols/byte_reader.h"
#include "record/symbols/dwarf_entries.h"

namespace cairn {
namespace {

struct LineState {
  std::uint64_t address = 0;
  std::uint64_t file = 1;
  std::uint64_t line = 1;
};

enum class LineEvent : std::uint8_t { none, row, end_of_sequence };

LineEvent run_line_opcode(ByteReader& program, const LineHeader& header, LineState& state) {
  const unsigned first_special = static_cast<unsigned>(header.operand_counts.size()) + 1;
  const auto advance = [&](std::uint64_t count) {
    state.address += count * header.instruction_size;
  };

  const unsigned opcode = program.byte();
  if (opcode >= first_special) {
    advance((opcode - first_special) / header.line_range);
    state.line += (opcode - first_special) % header.line_range;
    state.line += header.line_base;
    return LineEvent::row;
  }
  switch (opcode) {
    case 0: {
      ByteReader extended(program.take(program.unsigned_leb()));
      const std::uint8_t kind = extended.byte();
      if (kind == DW_LNE_end_sequence) return LineEvent::end_of_sequence;
      if (kind == DW_LNE_set_address) state.address = extended.number(extended.size());
      break;
    }
    case DW_LNS_copy: return LineEvent::row;
    case DW_LNS_advance_pc: advance(program.unsigned_leb()); break;
    case DW_LNS_advance_line: state.line += program.signed_leb(); break;
    case DW_LNS_set_file: state.file = program.unsigned_leb(); break;
    case DW_LNS_const_add_pc: advance((255 - first_special) / header.line_range); break;
    case DW_LNS_fixed_advance_pc: state.address += program.number(2); break;
    default:
      for (auto left = static_cast<std::uint8_t>(header.operand_counts[opcode - 1]); left > 0;
           --left) {
        program.unsigned_leb();
      }
  }
  return LineEvent::none;
}

std::string join_source_path(std::string_view folder, std::string_view name) {
  if (folder.empty() || name.starts_with('/')) return std::string(name);
  return std::string(folder).append("/").append(name);
}

}  // namespace

LineTable::LineTable(DwarfFile& dwarf, Dwarf_Die unit, NameOptions::Style style)
    : style_(style), compile_folder_(dwarf.text(unit, DW_AT_comp_dir)) {
  if (dwarf_hasattr(&unit, DW_AT_stmt_list) == 0) return;
  const auto offset = number_attribute(unit, DW_AT_stmt_list);
  auto header = offset ? read_line_header(dwarf, *offset, compile_folder_) : std::nullopt;
  if (header) {
    header_ = std::move(*header);
    paths_.resize(header_.files.size());
  }
  if (!header || !run_program(dwarf.elf())) dwarf.note_damage("a line table");
}

bool LineTable::run_program(const ElfFile& elf) {
  std::vector<RangeIndex<RowSpan>::Range> sequences;
  std::size_t first = 0;
  LineState state;
  bool is_whole = true;
  bool is_ordered = true;  // The current sequence.
  ByteReader program(header_.program);
  while (!program.empty()) {
    const LineEvent event = run_line_opcode(program, header_, state);
    if (event == LineEvent::row && is_ordered) {
      // Of the rows at one address, the last describes the instruction.
      if (rows_.size() > first && rows_.back().address >= state.address) rows_.pop_back();
      is_ordered = rows_.size() == first || rows_.back().address < state.address;
      rows_.push_back({state.address, static_cast<std::uint32_t>(state.file),
                       static_cast<std::uint32_t>(state.line)});
    } else if (event == LineEvent::end_of_sequence) {
      const bool is_code = rows_.size() > first && elf.is_code(rows_[first].address);
      if (is_code && is_ordered) {
        sequences.push_back({rows_[first].address, state.address, {first, rows_.size()}});
        first = rows_.size();
      }
      is_whole = is_whole && (is_ordered || !is_code);
      is_ordered = true;
      rows_.resize(first);
      state = {};
    }
  }
  sequences_ = RangeIndex<RowSpan>(std::move(sequences));
  return is_whole && !program.failed() && rows_.size() == first;
}

Place LineTable::place_of(std::uint64_t address) {
  const auto* sequence = sequences_.find(address);
  if (sequence == nullptr) return {};
  const Row* after =
      std::ranges::upper_bound(rows_.data() + sequence->value.first,
                               rows_.data() + sequence->value.end, address, {}, &Row::address);
  const Row& row = *(after - 1);
  return {.file = file_path(row.file), .line = row.line};
}

std::string_view LineTable::file_path(std::uint64_t number) {
  if (number >= paths_.size() || header_.files[number].name.empty()) return {};
  if (paths_[number].empty()) paths_[number] = path_of(header_.files[number]);
  return paths_[number];
}

std::string LineTable::path_of(const LineHeader::File& file) const {
  if (file.folder >= header_.folders.size()) return std::string(file.name);
  std::string path = join_source_path(header_.folders[file.folder], file.name);
  if (style_ == NameOptions::Style::massif) {
    // Valgrind repeats a relative first folder of version 5: string/./string/strdup.c.
    if (file.folder != 0 || header_.version == 5) path = join_source_path(compile_folder_, path);
    return path.starts_with("./") ? path.substr(2) : path;
  }
  if (file.folder != 0) path = join_source_path(header_.folders[0], path);
  return std::filesystem::path(path).lexically_normal();
}

}  // namespace cairn
