#include "formats/cairn/cairn_reader.h"
#include "formats/cairn/container.h"
#include "fuzz/exercise.h"

// A mutated file would never get past its checksum, so input without the magic number is taken as
// the message inside and is wrapped first.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = cairn::test::as_text(data, size);
  const bool is_file = cairn::container::has_magic(input);
  cairn::test::exercise(cairn::read_cairn,
                        is_file ? std::string(input) : cairn::container::wrap(input));
  return 0;
}
