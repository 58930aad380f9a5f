#include "formats/dhat/dhat_reader.h"

#include "fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cairn::test::exercise(cairn::read_dhat, cairn::test::as_text(data, size));
  return 0;
}
