#include "guest/python/code_objects.h"

#include <string_view>

#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/source_frames.h"

namespace cairn::guest::python {
namespace {

// Python keeps the bytes of a file's name that are not UTF-8 as lone surrogates.
char* put_utf8(char* out, std::uint32_t character) {
  if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
    *out++ = static_cast<char>(character);
    return out;
  }
  const unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(0xff80 >> more | character >> 6 * more);
  for (unsigned left = more; left-- > 0;)
    *out++ = static_cast<char>(0x80 | (character >> 6 * left & 0x3f));
  return out;
}

// A str as UTF-8: in place if it is ASCII, and else in the buffer.
std::string_view text_of(std::uintptr_t string, std::span<char> buffer) {
  const Layout& layout = interpreter.layout;
  const auto state = field<std::uint8_t>(string, kStringState);
  const std::size_t length = field(string, kObjectLength);
  const bool is_ascii = (state & kStringIsAscii) != 0;
  const std::uintptr_t characters =
      (state & kStringIsCompact) == 0
          ? field(string, layout.other_characters)
          : string + (is_ascii ? layout.ascii_characters : layout.other_characters);
  if (characters == 0) return {};
  if (is_ascii) return {reinterpret_cast<const char*>(characters), std::min(length, buffer.size())};
  const unsigned width = state >> kStringKindShift & 7;
  char* out = buffer.data();
  for (unsigned index = 0; index < length && out + 4 <= buffer.data() + buffer.size(); ++index) {
    out = put_utf8(out, width == 1   ? field<std::uint8_t>(characters, index)
                        : width == 2 ? field<std::uint16_t>(characters, 2 * index)
                                     : field<std::uint32_t>(characters, 4 * index));
  }
  return {buffer.data(), out};
}

// A line table is a list of entries, each for a few instructions. Only an entry's first byte has
// its top bit set. CPython describes the format in InternalDocs/code_objects.md.
struct LineEntry {
  std::uint32_t code_bytes;
  std::int32_t line_change;
  bool has_line;
};

LineEntry decode_line_entry(std::span<const std::uint8_t> entry) {
  constexpr int kOneLineForms = 10, kNoColumns = 13, kLongForm = 14, kNoLocation = 15;
  const int form = entry[0] >> 3 & 15;
  LineEntry decoded{2 * ((entry[0] & 7U) + 1), 0, form != kNoLocation};
  if (form >= kOneLineForms && form < kNoColumns) decoded.line_change = form - kOneLineForms;
  if (form != kNoColumns && form != kLongForm) return decoded;
  // Six bits a byte, the lowest first. The number's own lowest bit is its sign.
  std::uint32_t number = 0;
  for (std::size_t index = 1; index < std::min<std::size_t>(entry.size(), 7); ++index) {
    number |= (entry[index] & 63U) << 6 * (index - 1);
    if ((entry[index] & 64) == 0) break;
  }
  decoded.line_change = static_cast<std::int32_t>(number >> 1) * ((number & 1) != 0 ? -1 : 1);
  return decoded;
}

bool is_import_system(std::string_view file) {
  return file.starts_with("<frozen importlib._bootstrap") || file == "<frozen zipimport>";
}

}  // namespace

[[gnu::noinline]] void note_code_death(std::uintptr_t code) {
  constexpr std::size_t kNewTags = (1 << 16) - code_tags.size();
  const std::size_t number = ledger::increment(all_code_deaths) % kNewTags;
  const std::size_t slot = tag_slot_of(code);
  ledger::publish(code_tags[slot], static_cast<std::uint16_t>((code_tags.size() + number) ^ slot));
  if (number != kNewTags - 1) return;
  // The tags have run out, so they start again, and all keys are forgotten.
  code_tags.fill(0);
  if (const RecorderScope scope; scope.is_recording()) recorder.code.forget_frames();
}

Position position_of(std::uintptr_t frame) {
  const Layout& layout = interpreter.layout;
  if (field<std::uint8_t>(frame, layout.frame_owner) >= kLeastCStackOwner) return {};
  // From 3.14 on, the lowest bits are a tag.
  const std::uintptr_t code = field(frame, layout.frame_code) & ~std::uintptr_t{3};
  if (code == 0 || field(code, kObjectType) != interpreter.api.code_type) return {};
  const auto offset =
      static_cast<std::int64_t>(field(frame, kFrameInstruction) - code - layout.code_instructions);
  if (offset < 2 * std::int64_t{field<std::int32_t>(code, layout.code_first_traceable)}) return {};
  return {code, static_cast<std::uint32_t>(offset)};
}

std::uint32_t FrameNamer::frame_at(Position position) {
  const std::string_view file = text_of(field(position.code, kCodeFileName), file_);
  if (is_import_system(file)) return import_frame();
  return intern_source_frame(Language::python,
                             text_of(field(position.code, kCodeQualifiedName), function_), file,
                             line_at(position));
}

std::uint32_t FrameNamer::import_frame() {
  return intern_source_frame(Language::python, "<import>", "<frozen importlib._bootstrap>", 0);
}

// PyCode_Addr2Line would do, but it reads tables that a thread with the GIL may be replacing.
std::uint32_t FrameNamer::line_at(Position position) {
  const std::uint64_t code_key = position.code | tag_of(position.code);
  if (cursor_.code_key != code_key || cursor_.code_offset > position.offset) {
    cursor_ = {code_key, 0, 0,
               field<std::int32_t>(position.code, interpreter.layout.code_first_line)};
  }
  const std::uintptr_t bytes = field(position.code, kCodeLineTable);
  const std::span table(reinterpret_cast<const std::uint8_t*>(bytes + kBytesContent),
                        field(bytes, kObjectLength));
  while (cursor_.table_offset < table.size()) {
    const LineEntry entry = decode_line_entry(table.subspan(cursor_.table_offset));
    const auto line = static_cast<std::int32_t>(std::int64_t{cursor_.line} + entry.line_change);
    if (position.offset < cursor_.code_offset + entry.code_bytes) {
      return entry.has_line && line > 0 ? static_cast<std::uint32_t>(line) : 0;
    }
    cursor_.line = line;
    cursor_.code_offset += entry.code_bytes;
    while (++cursor_.table_offset < table.size() && table[cursor_.table_offset] < 128) {
    }
  }
  return 0;
}

}  // namespace cairn::guest::python
