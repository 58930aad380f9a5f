#include "formats/suppressions.h"

#include "analysis/budget.h"
#include "fuzz/exercise.h"
#include "massif_text/random_recording.h"

// What the reader accepts is then matched against a profile's leaks.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<std::string> patterns;
  try {
    patterns = cairn::read_suppressions(cairn::test::as_text(data, size));
  } catch (const cairn::Error&) {
    return 0;
  }
  cairn::test::Recording recording = cairn::test::random_recording(1);
  for (cairn::Site& site : recording.process().sites) site.allocated = {100'000, 1};
  const cairn::LimitResult leaks =
      check_leaks(recording.profile, std::array<std::size_t, 1>{}, 0, patterns);
  if (leaks.measured + leaks.suppressed_bytes != recording.process().timeline.back().heap_bytes) {
    std::abort();
  }
  return 0;
}
