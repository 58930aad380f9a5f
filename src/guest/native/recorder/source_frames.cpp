#include "guest/native/recorder/source_frames.h"

#include <cstring>

#include "guest/native/recorder/recorder.h"
#include "guest/session/sibling_tree.h"

namespace cairn::guest {
namespace {

std::uint64_t hash_in(std::uint64_t hash, std::uint64_t word) {
  const __uint128_t product = static_cast<__uint128_t>(hash ^ word) * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product ^ product >> 64);
}

std::uint64_t hash_in(std::uint64_t hash, std::string_view text) {
  std::uint64_t word = 0;
  for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    hash = hash_in(hash, word);
  }
  word = 1;
  for (const char byte : text) word = word << 8 | static_cast<std::uint8_t>(byte);
  return hash_in(hash, word);
}

// The frames of all lines form one tree under frame 0, and keep their hashes as their offsets. A
// function has a frame with line 0 too, and a file one with no function, so that each text is
// stored once.
class SourceFrameInterner {
 public:
  SourceFrameInterner(Language language, std::string_view function, std::string_view file)
      : language_(language),
        function_(function),
        file_(file),
        file_hash_(hash_in(static_cast<std::uint64_t>(language), file)),
        function_hash_(hash_in(file_hash_, function)) {}

  std::uint32_t line_frame(std::uint32_t line) const {
    if (line == 0) return function_frame();
    return intern(hash_in(function_hash_, line), function_, line,
                  [&](ledger::SourceFrame& row) { return copy_texts(function_frame(), row); });
  }

 private:
  std::uint32_t function_frame() const {
    return intern(function_hash_, function_, 0, [&](ledger::SourceFrame& row) {
      return copy_texts(file_frame(), row) && recorder.file.append_text(function_, row.function);
    });
  }

  std::uint32_t file_frame() const {
    return intern(file_hash_, {}, 0, [&](ledger::SourceFrame& row) {
      return recorder.file.append_text(file_, row.file);
    });
  }

  static ledger::Frame& frame_row(std::uint32_t frame) {
    return recorder.file.rows<ledger::Frame>(ledger::kFrames)[frame];
  }
  static ledger::SourceFrame& source_row(std::uint32_t source) {
    return recorder.file.rows<ledger::SourceFrame>(ledger::kSourceFrames)[source];
  }

  static bool copy_texts(std::uint32_t frame, ledger::SourceFrame& row) {
    row = source_row(frame_row(frame).source);
    return frame != 0;
  }

  // `set_texts(row)` is called if the frame is new, and is false if there is no room.
  template <class SetTexts>
  std::uint32_t intern(std::uint64_t hash, std::string_view function, std::uint32_t line,
                       const SetTexts& set_texts) const {
    LedgerFile& file = recorder.file;
    const auto matches = [&](const ledger::Frame& frame) {
      if (frame.offset != hash) return false;
      const ledger::SourceFrame& source = source_row(frame.source);
      return source.line == line && file.text(source.function) == function &&
             file.text(source.file) == file_;
    };
    for (std::uint32_t added = 0;;) {
      std::uint32_t frame = 0;
      std::uint32_t& link = find_sibling<ledger::Frame>(
          file, ledger::kFrames, frame_row(0).siblings[0], hash, frame, matches);
      if (frame != 0) return frame;
      if (added == 0) {
        ledger::SourceFrame row{};
        std::uint32_t source = 0;
        if (!set_texts(row) || !file.claim<ledger::SourceFrame>(ledger::kSourceFrames, 1, source) ||
            !file.claim<ledger::Frame>(ledger::kFrames, 1, added)) {
          recorder.stop_for_full_ledger();
          return 0;
        }
        source_row(source) = {row.function, row.file, line, language_};
        frame_row(added) = {.offset = hash, .source = source};
      }
      if (ledger::replace(link, frame, added)) return added;
    }
  }

  Language language_;
  std::string_view function_;
  std::string_view file_;
  std::uint64_t file_hash_;
  std::uint64_t function_hash_;
};

}  // namespace

std::uint32_t intern_source_frame(Language language, std::string_view function,
                                  std::string_view file, std::uint32_t line) {
  return SourceFrameInterner(language, function, file).line_frame(line);
}

}  // namespace cairn::guest
