// Compares guest/python/layout.h with header_layout.c.
#include <cstdio>

#include "guest/python/layout.h"

extern "C" long number_in_headers(const char* name);

int main() {
  using namespace cairn::guest::python;
  const Layout& layout =
      kLayouts.at(number_in_headers("minor_version") - kLayouts[0].minor_version);
  int agreeing = 0;
  const auto compare = [&](const char* name, long value) {
    const long real = number_in_headers(name);
    real == value ? ++agreeing : std::printf("%s is %ld, not %ld\n", name, real, value);
  };
#define MEMBER(name) compare(#name, layout.name)
#define CONSTANT(name) compare(#name, name)
  CONSTANT(kFrameInstruction);
  CONSTANT(kLeastCStackOwner);
  CONSTANT(kCodeFileName);
  CONSTANT(kCodeQualifiedName);
  CONSTANT(kCodeLineTable);
  CONSTANT(kObjectType);
  CONSTANT(kObjectLength);
  CONSTANT(kBytesContent);
  CONSTANT(kStringState);
  CONSTANT(kTypeName);
  CONSTANT(kTypeBasicSize);
  CONSTANT(kTypeFlags);
  CONSTANT(kStringKindShift);
  CONSTANT(kStringIsCompact);
  CONSTANT(kStringIsAscii);
  CONSTANT(kTypeIsReady);
  CONSTANT(kTypeIsCollected);
  CONSTANT(kTypeIsMetaclass);
  MEMBER(minor_version);
  MEMBER(thread_frame);
  MEMBER(has_c_frames);
  MEMBER(c_frame_frame);
  MEMBER(frame_code);
  MEMBER(managed_flags);
  MEMBER(frame_previous);
  MEMBER(frame_owner);
  MEMBER(code_first_line);
  MEMBER(code_first_traceable);
  MEMBER(code_instructions);
  MEMBER(ascii_characters);
  MEMBER(other_characters);
  std::printf("%d numbers agree\n", agreeing);
}
