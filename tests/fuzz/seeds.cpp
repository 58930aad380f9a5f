// Writes the first inputs of each fuzz target into FOLDER/TARGET.

#include <cstdio>
#include <exception>
#include <filesystem>

#include "base/output_file.h"
#include "formats/cairn/cairn_writer.h"
#include "formats/cairn/container.h"
#include "formats/compression.h"
#include "formats/digest/digest.h"
#include "formats/massif/massif_writer.h"
#include "massif_text/pastings.h"
#include "massif_text/random_recording.h"
#include "view/export/digest_writer.h"
#include "view/export/hprof_writer.h"
#include "view/export/pprof_writer.h"
#include "view/text/ms_print/ms_print.h"

namespace cairn::test {
namespace {

void write_seeds(const std::filesystem::path& folder) {
  for (std::uint32_t seed = 0; seed < kPastings.size(); ++seed) {
    const auto save = [&](const char* target, const char* kind, std::string_view content) {
      std::filesystem::create_directories(folder / target);
      write_output_file(folder / target / fmt::format("seed-{}.{}", seed, kind), content);
    };
    Recording recording = random_recording(seed);
    const Profile& profile = recording.profile;
    const std::string own = write_cairn(profile);
    const std::string massif = write_massif(profile, recording.process(), {});
    const std::string report = ms_print_report(profile, recording.process(), {.height = 4});
    save("cairn", "cairn", own);
    save("cairn", "message", container::unwrap(own));
    save("massif", "massif", massif);
    save("massif", "seconds", replaced(replaced(massif, "unit: B", "unit: s"), "time=", "time=0."));
    save("ms_print", "txt", report);
    save("ms_print", "pasted", with_each_line(report, kPastings[seed]));
    const SnapshotChoice peak = choose_snapshot(profile, recording.process(), "peak");
    const std::string hprof =
        write_hprof(profile, tabulate_sites(profile, recording.process(), peak, {}), seed);
    save("hprof", "txt", hprof + hprof.substr(hprof.find("SITES BEGIN")));
    save("hprof", "pasted", with_each_line(hprof, kPastings[seed]));
    save("digest", "json", write_digest(profile, std::array<std::size_t, 2>{}, {{"--focus=a"}}));
    save("pprof", "pb", gunzip(write_pprof(profile, recording.process(), peak.live)));
    save(
        "dhat", "json",
        R"json({"dhatFileVersion":2,"mode":"heap","tu":"instrs","cmd":"a b","te":9,"tg":5,"pps":[{"tb":8,
         "tbk":2,"gb":4,"gbk":1,"eb":0,"ebk":0,"acc":[-4,1],"fs":[1,2]}],"ftbl":["[root]",
         "0x1: f (a.c:1)","0x2: ??? (in /a.so)"]})json");
    save("suppressions", "txt", "# Known\nb(int, char)  # why\nleak:^inl*d$\nc::*\n[a-b]?\n");
    save("compressed", "gz", gzip(seed % 2 == 0 ? massif : own));
    save("compressed", "zst", zstd(seed % 2 == 0 ? report : massif));
  }
}

}  // namespace
}  // namespace cairn::test

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: fuzz_seeds FOLDER");
  cairn::test::write_seeds(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
