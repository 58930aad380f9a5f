#include <gmock/gmock.h>
#include <zlib.h>

#include <functional>

#include "analysis/sketch.h"
#include "base/error.h"
#include "formats/cairn/cairn_writer.h"
#include "formats/cairn/container.h"
#include "formats/compression.h"
#include "formats/load.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Profile small_profile() {
  Sketch sketch;
  sketch.site({{"load", "a.c", 3}, {"main"}});
  sketch.site({{"main"}});
  sketch.snapshot(1, {10, 20});
  sketch.snapshot(2, {0, 20});
  return sketch.profile;
}

std::string refusal_of(std::string_view file) {
  try {
    parse_profile(file);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(CairnFile, CutAnywhereIsCutShort) {
  const std::string file = write_cairn(small_profile());
  EXPECT_EQ(refusal_of(""), "is empty");
  for (std::size_t size = 1; size < file.size(); ++size) {
    EXPECT_THAT(refusal_of(file.substr(0, size)), StartsWith("is cut short")) << size;
  }
}

TEST(CairnFile, ChangedAnywhereAfterItsNameIsDamaged) {
  const std::string file = write_cairn(small_profile());
  for (std::size_t at = 6; at < file.size(); ++at) {
    std::string changed = file;
    changed[at] ^= 4;
    EXPECT_THAT(refusal_of(changed), StartsWith("is damaged")) << at;
  }
  EXPECT_THAT(refusal_of(file + "x"), StartsWith("is damaged"));
}

TEST(CairnFile, FromANewerVersionSaysSo) {
  std::string file = write_cairn(small_profile());
  file[8] = 2;
  const std::string summed = file.substr(8, 4) + file.substr(24);
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(summed.data()), summed.size());
  std::memcpy(&file[12], &checksum, 4);
  EXPECT_THAT(refusal_of(file), HasSubstr("newer version of cairn (format 2"));
}

TEST(CairnFile, MayHaveFieldsThatAreNotKnown) {
  const std::string message = container::unwrap(write_cairn(small_profile()));
  const std::string number_and_text = "\xa0\x06\x01\xaa\x06\x02hi";  // Fields 100 and 101.
  EXPECT_EQ(parse_profile(container::wrap(number_and_text + message)), small_profile());
}

TEST(CairnFile, ThatContradictsItselfIsRefused) {
  const auto refusal_after = [](const std::function<void(Profile&, Process&)>& change) {
    Profile profile = small_profile();
    change(profile, profile.processes.front());
    return refusal_of(write_cairn(profile));
  };
#define EXPECT_REFUSED(change, cause)                                                   \
  EXPECT_THAT(refusal_after([]([[maybe_unused]] Profile& profile,                       \
                               [[maybe_unused]] Process& process) { (void)(change); }), \
              HasSubstr(cause))
  EXPECT_REFUSED(profile.processes.clear(), "no process");
  EXPECT_REFUSED(profile.time_units.clear(), "no time unit");
  EXPECT_REFUSED(profile.frames.begin()->module = ModuleId{9}, "module is out of range");
  EXPECT_REFUSED(profile.frames.begin()->locations[0].file = StringId{9}, "string is out of range");
  EXPECT_REFUSED(profile.stacks[StackId{1}].caller = StackId{2}, "before its caller");
  EXPECT_REFUSED(profile.stacks[StackId{1}].frame = FrameId{9}, "frame is out of range");
  EXPECT_REFUSED(process.sites.begin()->stack = StackId{9}, "stack is out of range");
  EXPECT_REFUSED(process.sites.add(*process.sites.begin()), "share a stack");
  EXPECT_REFUSED(process.sites.begin()->allocated.bytes = ~0ULL, "64 bits");
  EXPECT_REFUSED(process.timeline[1].heap_bytes++, "do not add up");
  EXPECT_REFUSED(process.timeline[1].changes[1].site = SiteId{0}, "sites are out of order");
  EXPECT_REFUSED(process.timeline[1].time = Moment(), "snapshots are out of order");
  EXPECT_REFUSED(process.peak = 2, "peak is out of range");
#undef EXPECT_REFUSED
}

TEST(CairnFile, ThatWouldFillMemoryIsRefused) {
  std::string empty_processes("\x32\x00", 2);
  while (empty_processes.size() < 2 * ((std::size_t{2} << 30) / sizeof(Process) + 1)) {
    empty_processes += empty_processes;
  }
  EXPECT_THAT(refusal_of(container::wrap(empty_processes)), HasSubstr("2 GiB, once loaded"));
}

TEST(Compression, IsSeenThroughAndItsFaultsAreNamed) {
  const std::string file = write_cairn(small_profile());
  for (const auto pack : {gzip, zstd}) {
    const std::string packed = pack(file);
    EXPECT_EQ(parse_profile(packed), small_profile());
    EXPECT_EQ(parse_profile(pack(file.substr(0, 9)) + pack(file.substr(9))), small_profile());
    EXPECT_THAT(refusal_of(packed.substr(0, packed.size() - 5)), StartsWith("is cut short"));
    EXPECT_THAT(refusal_of(packed + "rubbish"), StartsWith("is damaged"));
    EXPECT_THAT(refusal_of(pack("hello")), StartsWith("is not a profile"));
  }
}

TEST(Compression, ABombIsRefused) {
  const std::string piece = zstd(std::string(1 << 20, 'x'));
  std::string bomb;
  for (int count = 0; count < 100'000; ++count) bomb += piece;
  EXPECT_THAT(refusal_of(bomb), StartsWith("is too large"));
}

}  // namespace
}  // namespace cairn::test
