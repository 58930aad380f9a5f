#pragma once

// Where CPython's structures keep what the recorder reads, in 64-bit builds with a GIL. A test
// compares every number with the headers of each version.

#include <array>
#include <cstdint>

namespace cairn::guest::python {

// Offsets in bytes that differ between versions.
struct Layout {
  std::uint8_t minor_version;

  // PyThreadState. Until 3.12 this leads to a _PyCFrame, and that to the innermost frame.
  std::uint8_t thread_frame;
  bool has_c_frames;
  std::uint8_t c_frame_frame;

  // _PyInterpreterFrame.
  std::uint8_t frame_previous;
  std::uint8_t frame_code;
  std::uint8_t frame_owner;

  // PyCodeObject.
  std::uint8_t code_first_line;
  std::uint8_t code_first_traceable;
  std::uint8_t code_instructions;

  // Where a compact string's characters begin.
  std::uint8_t ascii_characters;
  std::uint8_t other_characters;

  // The flags of a type whose objects have two pointers in front of them.
  std::uint8_t managed_flags;
};

inline constexpr std::array<Layout, 4> kLayouts = {{
    {11, 56, true, 8, 48, 32, 69, 72, 168, 184, 48, 72, 1 << 4},
    {12, 56, true, 0, 8, 0, 70, 68, 176, 192, 40, 56, 3 << 3},
    {13, 72, false, 0, 8, 0, 70, 68, 184, 200, 40, 56, 3 << 3},
    {14, 72, false, 0, 8, 0, 74, 68, 192, 208, 40, 56, 3 << 3},
}};

// The same in all of those versions.
inline constexpr unsigned kFrameInstruction = 56;
inline constexpr unsigned kCodeFileName = 112;
inline constexpr unsigned kCodeQualifiedName = 128;
inline constexpr unsigned kCodeLineTable = 136;
inline constexpr unsigned kObjectType = 8;
inline constexpr unsigned kObjectLength = 16;  // Of a string, or of bytes.
inline constexpr unsigned kBytesContent = 32;
inline constexpr unsigned kStringState = 32;
inline constexpr unsigned kTypeName = 24;
inline constexpr unsigned kTypeBasicSize = 32;
inline constexpr unsigned kTypeFlags = 168;

// A frame with this owner or a higher one lies on the C stack, and marks a call from C.
inline constexpr std::uint8_t kLeastCStackOwner = 3;

// Bits of a string's state.
inline constexpr unsigned kStringKindShift = 2;  // Three bits: the bytes of each character.
inline constexpr std::uint8_t kStringIsCompact = 1 << 5;
inline constexpr std::uint8_t kStringIsAscii = 1 << 6;

// Bits of a type's flags.
inline constexpr std::uint64_t kTypeIsReady = 1UL << 12;
inline constexpr std::uint64_t kTypeIsCollected = 1UL << 14;
inline constexpr std::uint64_t kTypeIsMetaclass = 1UL << 31;

// pymalloc passes larger requests on to malloc.
inline constexpr std::uint64_t kLargestSmallBlock = 512;

template <class Value = std::uintptr_t>
[[gnu::always_inline]] inline Value field(std::uintptr_t structure, unsigned offset) {
  Value value;
  __builtin_memcpy(&value, reinterpret_cast<const void*>(structure + offset), sizeof value);
  return value;
}

}  // namespace cairn::guest::python
