#include "formats/load.h"
#include "fuzz/exercise.h"

// The loader as a whole: gzip, zstd, and the choice of a reader.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cairn::test::exercise(cairn::parse_profile, cairn::test::as_text(data, size));
  return 0;
}
