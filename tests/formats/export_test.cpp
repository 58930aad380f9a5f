#include <gmock/gmock.h>

#include <map>

#include "analysis/sketch.h"
#include "formats/cairn/message.h"
#include "formats/compression.h"
#include "view/export/csv_writer.h"
#include "view/export/folded_writer.h"
#include "view/export/pprof_writer.h"

namespace cairn::test {
namespace {

class ExportTest : public testing::Test {
 protected:
  ExportTest() {
    sketch.site({inlined({"add<int>(int)", "/s/a.h", 3}), {"main", "/s/a.c", 9}}, {70, 7});
    sketch.site({inlined({"add<int>(int)", "/s/a.h", 4}), {"main", "/s/a.c", 9}}, {50, 5});
    sketch.site({{"=1+\"x\";+y\n\xff", "-f"}, {""}}, {9, 1}).short_lived_blocks = 1;
    sketch.snapshot(1, {10, 20, 3});
  }
  template <class Writer>
  std::string written_by(Writer write) {
    return write(sketch.profile, sketch.process(), breakdown_at(sketch.process(), 0));
  }
  Sketch sketch;
};

TEST_F(ExportTest, FoldedHasOneLineForEachChain) {
  EXPECT_EQ(written_by(write_folded),
            "app+0x40;=1+\"x\":+y\\x0a\\xff 3\n"
            "main;add<int>(int) 30\n");
}

TEST_F(ExportTest, CsvHasNoFormulas) {
  EXPECT_EQ(
      written_by(write_csv),
      R"csv(function,file,line,module,live_bytes,live_blocks,allocated_bytes,allocations,short_lived_allocations,stack,type
"add<int>(int)","/s/a.h",4,"/home/me/app",20,1,50,5,0,"add<> (a.h:4) < main (a.c:9)",""
"add<int>(int)","/s/a.h",3,"/home/me/app",10,1,70,7,0,"add<> (a.h:3) < main (a.c:9)",""
"'=1+""x"";'+y\x0a\xff","'-f",,"/home/me/app",3,1,9,1,1,"'=1+""x"";'+y\x0a\xff < app+0x40",""
)csv");
}

TEST_F(ExportTest, PprofDecodesToTheSameSamples) {
  using schema::Message;
  const std::string bytes = gunzip(written_by(write_pprof));
  const Message message(bytes);
  std::vector<std::string> strings;
  message.for_each(6, [&](std::string_view text) { strings.emplace_back(text); });
  std::string types;
  message.for_each(1, [&](std::string_view type) {
    types += strings.at(Message(type).number(1)) + "/" + strings.at(Message(type).number(2)) + " ";
  });
  EXPECT_EQ(types, "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes ");

  std::map<std::uint64_t, std::string> functions;
  message.for_each(5, [&](std::string_view function) {
    functions[Message(function).number(1)] = strings.at(Message(function).number(2));
  });
  std::map<std::uint64_t, std::string> locations;
  message.for_each(4, [&](std::string_view location) {
    Message(location).for_each(4, [&](std::string_view line) {
      locations[Message(location).number(1)] +=
          fmt::format("{}:{} ", functions.at(Message(line).number(1)), Message(line).number(2));
    });
  });
  std::vector<std::string> samples;
  message.for_each(2, [&](std::string_view sample) {
    std::string& text = samples.emplace_back();
    for (auto ids = Message(sample).column(1); ids.size() > 0;) text += locations.at(ids.next());
    for (auto values = Message(sample).column(2); values.size() > 0;) {
      text += fmt::format("[{}]", values.next());
    }
  });
  EXPECT_THAT(samples,
              testing::ElementsAre("add<>:3 main:9 [7][70][1][10]", "add<>:4 main:9 [5][50][1][20]",
                                   "=1+\"x\";+y\\x0a\\xff:0 app+0x40:0 [1][9][1][3]"));
}

}  // namespace
}  // namespace cairn::test
