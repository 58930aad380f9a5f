#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "explore/explore.h"
#include "formats/load.h"
#include "formats/pprof/fields.h"
#include "profile/breakdown.h"

namespace cairn::test {
namespace {

using OtherTools = ExploreTest;
using FirstScreen = ExploreTest;

std::string why_refused(const std::string& content) {
  try {
    parse_profile(content);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST_F(OtherTools, OurPprofExportReadsBack) {
  record("shop.cpp");
  must("cairn export --format=pprof p.cairn -o p.pb.gz");
  const json own = ask("summary p.cairn");
  const json back = ask("summary p.pb.gz");
  for (const char* field : {"peak_bytes", "allocations", "allocated_bytes", "types"}) {
    EXPECT_EQ(back[field], own[field]) << field;
  }
  EXPECT_EQ(back["holders"][0]["trace"], own["holders"][0]["trace"]);
  EXPECT_EQ(back["live_bytes_at_exit"], nullptr);
  const std::string text = must("cairn summary p.pb.gz");
  EXPECT_THAT(text, HasSubstr("Live heap"));
  EXPECT_THAT(text, Not(HasSubstr("0 ms")));
  EXPECT_EQ(ask("summary p.pb.gz --focus=read_basket")["peak_bounds"], nullptr);
  EXPECT_THAT(run("zcat p.pb.gz | head -c -3 | cairn summary -").err, HasSubstr("cut short"));
}

TEST_F(OtherTools, OneMomentProvesNoPeakAndNoExit) {
  record("shop.cpp");
  must(
      "cairn export --format=pprof p.cairn -o p.pb.gz && cairn export --format=digest p.pb.gz "
      ">p.json");
  for (const std::string file : {"p.pb.gz", "p.json"}) {
    SCOPED_TRACE(file);
    EXPECT_EQ(ask("summary " + file)["live_bytes_at_exit"], nullptr);
    EXPECT_EQ(run("cairn check --max-peak=1M " + file).status, 1);
    EXPECT_EQ(run("cairn check --max-peak=1G " + file).status, 2);
    EXPECT_EQ(run("cairn check --max-leaked=1G " + file).status, 2);
    EXPECT_EQ(run("cairn tree --at=peak..exit " + file).status, 2);
    const std::string against = "cairn check p.cairn --baseline=" + file;
    EXPECT_EQ(run(against + " --max-growth=5%").status, 2);
    EXPECT_EQ(run(against + " --max-leaked-growth=0").status, 2);
    EXPECT_EQ(run(against + " --max-allocations-growth=0").status, 0);
    EXPECT_EQ(ask("diff p.cairn " + file)["delta_bytes"], 0);
  }
}

TEST_F(OtherTools, AGoHeapProfile) {
  if (!has_program("go")) GTEST_SKIP() << "no go";
  must("GOCACHE=$PWD/cache go run $SRC/tests/explore/programs/hold.go >heap.pb.gz");
  const json holder = ask("summary heap.pb.gz")["holders"][0];
  EXPECT_EQ(holder["function"], "main.(*Cache).fill");
  EXPECT_EQ(holder["line"], 15);
  // The collector may allocate a little on the same stack.
  EXPECT_NEAR(holder["bytes"], 64 << 20, 100'000);
  EXPECT_GE(holder["blocks"], 64);
}

// As TCMalloc writes it: two values, and addresses without names. Here they are not packed.
std::string pprof_of(const char* type, std::int64_t bytes, std::size_t depth = 1) {
  std::string content;
  protozero::pbf_writer profile(content);
  const auto add = [&](std::uint32_t field,
                       const std::vector<std::pair<int, std::int64_t>>& numbers) {
    protozero::pbf_writer message(profile, field);
    for (const auto& [inner, number] : numbers) message.add_int64(inner, number);
  };
  add(pprof::sample_type, {{pprof::value_type, 1}});
  add(pprof::sample_type, {{pprof::value_type, 2}});
  std::vector<std::pair<int, std::int64_t>> sample(depth, {pprof::sample_location_id, 7});
  sample.insert(sample.end(), {{pprof::sample_value, 3}, {pprof::sample_value, bytes}});
  add(pprof::sample, sample);
  add(pprof::sample, sample);
  add(pprof::mapping, {{pprof::mapping_id, 5},
                       {pprof::mapping_start, 0x5000},
                       {pprof::mapping_file_offset, 0x1000},
                       {pprof::mapping_filename, 3}});
  add(pprof::location, {{pprof::location_id, 7},
                        {pprof::location_mapping_id, 5},
                        {pprof::location_address, 0x5010}});
  for (const char* text : {"", "objects", type, "/opt/server"}) {
    profile.add_string(pprof::string_table, text);
  }
  return content;
}

TEST_F(OtherTools, APprofProfileOfAddresses) {
  write("heap.pb", pprof_of("space", 300));
  const json holder = ask("summary heap.pb")["holders"][0];
  EXPECT_EQ(holder["function"], "server+0x1010");
  EXPECT_EQ(holder["bytes"], 600);
  EXPECT_EQ(holder["blocks"], 6);
  EXPECT_THAT(why_refused(pprof_of("cpu", 300)), HasSubstr("\"cpu\", and not of the heap"));
  EXPECT_THAT(why_refused(pprof_of("space", -300)), HasSubstr("below zero"));
  EXPECT_THAT(why_refused(pprof_of("space", 300, 5000)), HasSubstr("limit of 4096"));
}

TEST_F(OtherTools, DhatsFileAgreesWithOurOwnRecording) {
  if (!has_program("valgrind")) GTEST_SKIP() << "no valgrind";
  record("shop.cpp");
  must("valgrind -q --tool=dhat --dhat-out-file=dhat.json ./prog");
  const json own = ask("summary p.cairn");
  const json dhat = ask("summary dhat.json");
  for (const char* field : {"peak_bytes", "allocations", "allocated_bytes", "live_bytes_at_exit"}) {
    EXPECT_EQ(dhat[field], own[field]) << field;
  }
  for (const char* field : {"function", "line", "bytes", "blocks"}) {
    EXPECT_EQ(dhat["holders"][0][field], own["holders"][0][field]) << field;
  }
  must(
      R"({ printf '\xef\xbb\xbfMy profile\n\n'; cat dhat.json; echo Thanks; } | sed 's/$/\r/' >pasted)");
  EXPECT_EQ(ask("summary pasted"), dhat);
  const auto refusal = [&](const std::string& edit) {
    return why_refused(must(edit + " dhat.json"));
  };
  EXPECT_THAT(refusal("head -c 900"), HasSubstr("cut short"));
  EXPECT_THAT(refusal(R"(sed 's/"tb":/&-/')"), HasSubstr(R"("tb" of entry 1)"));
  EXPECT_THAT(refusal(R"(sed 's/"fs":./&99999/')"), HasSubstr("has no frame"));
  EXPECT_THAT(refusal(R"(sed 's/"heap"/"copy"/')"), HasSubstr("--mode=heap"));
  EXPECT_THAT(why_refused(R"({"dhatFileVersion":2,"x":)" + std::string(100, '[')),
              HasSubstr("nested deeper"));
}

TEST(ForeignFormats, AreNamedWithTheirCommands) {
  EXPECT_THAT(why_refused("v 10400 3\nX ./app\n"), ContainsRegex("heaptrack's.*--print-massif"));
  EXPECT_THAT(why_refused("heap_v2/524288\n  t*: 1: 2 [0: 0]\n"),
              ContainsRegex("jemalloc.*jeprof"));
  EXPECT_THAT(why_refused("heap profile:  1: 2 [ 1: 2] @ heapprofile\n"),
              ContainsRegex("gperftools.*pprof -proto"));
}

TEST_F(OtherTools, ARefusedDigestNamesTheKey) {
  record("shop.cpp");
  const json digest = json::parse(must("cairn export --format=digest p.cairn"));
  for (const std::string path : {"/peak", "/sites", "/filters", "/subject", "/sites/0/offset",
                                 "/sites/0/function", "/sites/0/callers", "/has_counts"}) {
    json damaged = digest;
    damaged[json::json_pointer(path)] = -1.5;
    EXPECT_THAT(why_refused(damaged.dump()),
                HasSubstr('"' + path.substr(path.rfind('/') + 1) + '"'));
  }
}

TEST_F(FirstScreen, LeadsToTheCallerAndTakesAMoment) {
  record("shop.cpp");
  EXPECT_THAT(must("cairn summary p.cairn | sed -n 's/^Next: //p' | bash"),
              ContainsRegex("make_orders[^\n]*\n[^\n]*import_catalog"));
  EXPECT_THAT(must("cairn summary p.cairn --at=exit"),
              ContainsRegex("Held at the exit[^\n]*\n[^\n]*100%[^\n]*remember"));
  EXPECT_EQ(ask("summary p.cairn --top=1")["holders"].size(), 1U);
  EXPECT_THAT(ask("summary p.cairn --alloc-fn=make_orders")["holders"][0]["function"].dump(),
              HasSubstr("import_catalog"));
  EXPECT_THAT(must("cairn summary p.cairn"), Not(ContainsRegex("By thread|churn")));
  record("named.c");
  EXPECT_THAT(must("cairn summary p.cairn"),
              ContainsRegex(R"(By thread .*worker 293 KiB, after\\x1b)"));
  EXPECT_THAT(run("cairn").out, ContainsRegex("Record a program:\n  run "));
}

TEST_F(FirstScreen, NamesSteadyGrowthThatASpikeHides) {
  write("a.c", R"(#include <stdlib.h>
    void* volatile kept;
    void spike(void) { free(kept = malloc(4 << 20)); }
    void forget(void) { kept = malloc(100); }
    void serve(void) { forget(); free(kept = malloc(10000)); }
    int main() { spike(); for (int n = 0; n < 10000; ++n) serve(); })");
  must("gcc -g a.c && cairn run -o p.cairn ./a.out");
  EXPECT_THAT(must("cairn summary p.cairn"),
              ContainsRegex("100%.*spike.*forget .a.c:4. grew steadily"));
  EXPECT_THAT(must("cairn summary p.cairn | sed -n 's/^  or: //p' | bash"),
              ContainsRegex("100% +forget[^\n]*\n[^\n]*serve"));
}

TEST_F(FirstScreen, DoesNotCallLoadingGrowth) {
  write("a.c", "int main() { for (int n = 0; n < 1000; ++n) malloc(1000); sleep(2); }");
  must(
      "gcc -w -fno-builtin -include stdlib.h -include unistd.h a.c && cairn run -o p.cairn "
      "./a.out");
  EXPECT_EQ(ask("summary p.cairn")["growing"], json::array());
  must("LC_ALL= LANG=C.UTF-8 cairn run -o p.cairn ls /");
  EXPECT_THAT(must("cairn summary p.cairn"), Not(HasSubstr("grew steadily")));
}

TEST_F(FirstScreen, PassesOverAMassifPeakThatIsFarTooLow) {
  std::string file = "desc: (none)\ncmd: ./app\ntime_unit: B\n";
  for (const auto& [number, bytes, tree] :
       {std::tuple("0", "100", "peak"), std::tuple("1", "9000", "detailed")}) {
    file += fmt::format(
        "#-----------\nsnapshot={0}\n#-----------\ntime={1}\nmem_heap_B={1}\nmem_heap_extra_B=0\n"
        "mem_stacks_B=0\nheap_tree={2}\nn1: {1} (heap allocation functions) malloc\n n0: {1} "
        "0x1{0}: f{0} (a.c:1)\n",
        number, bytes, tree);
  }
  write("massif.out", file);
  EXPECT_EQ(ask("summary massif.out")["holders"][0]["function"], "f1");
  EXPECT_THAT(must("cairn print massif.out"), HasSubstr("0 (peak)"));
}

}  // namespace
}  // namespace cairn::test
