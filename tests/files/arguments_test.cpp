#include "live/live.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using Words = std::vector<std::string>;

class Arguments : public testing::Test, protected Scratch {
 protected:
  Arguments() {
    write("job.sh",
          "#!/bin/sh\ncd sub\n../client \"$DB_PASS\" inner.txt outer.txt -v /etc ''\n"
          "exec ../client --mode \"$DB_PASS\"\n");
    must("cp /bin/true client; chmod +x job.sh; mkdir sub; touch outer.txt sub/inner.txt");
  }

  std::vector<Words> commands_in(const std::string& file) const {
    std::vector<Words> commands;
    for (const Process& process : load_profile(path() / file).processes) {
      commands.push_back(process.command);
    }
    return commands;
  }

  std::vector<Words> record(const std::string& words) const {
    must("DB_PASS=hunter2 cairn run -o out.cairn " + words);
    return commands_in("out.cairn");
  }

  static void expect_job(const std::vector<Words>& commands) {
    EXPECT_THAT(commands, Contains(ElementsAre("/bin/sh", "./job.sh", "fast", "--token", "***")));
    EXPECT_THAT(commands, Contains(ElementsAre("../client", "inner.txt", "/etc")));
    EXPECT_THAT(commands, Contains(ElementsAre("../client")));
    EXPECT_THAT(testing::PrintToString(commands), testing::Not(testing::HasSubstr("hunter2")));
  }
};

TEST_F(Arguments, OfAScriptsChildrenOnlyTheFilesAreKept) {
  expect_job(record("./job.sh fast --token hunter2"));
  must("cairn summary --process=client out.cairn");
}

TEST_F(Arguments, TheTypedCommandIsFollowedThroughWrappers) {
  const auto commands =
      record("env API_KEY=hunter2 nice timeout 60 ./client -n 5 --password=hunter2");
  EXPECT_THAT(commands, Contains(ElementsAre("env", "API_KEY=***", "nice", "timeout", "60",
                                             "./client", "-n", "5", "--password=***")));
  EXPECT_THAT(commands.back(), ElementsAre("./client", "-n", "5", "--password=***"));
}

TEST_F(Arguments, WhatAShellExpandsWasNotTyped) {
  EXPECT_THAT(record("bash -c 'exec ./client $DB_PASS --token hunter2'"),
              ElementsAre(ElementsAre("bash", "-c", "exec ./client $DB_PASS --token ***"),
                          ElementsAre("./client")));
}

TEST_F(Arguments, AllAreKeptOnRequest) {
  const auto commands = record("--keep-arguments ./job.sh --token hunter2");
  EXPECT_THAT(commands.front(), ElementsAre("/bin/sh", "./job.sh", "--token", "hunter2"));
  EXPECT_THAT(commands.back(), ElementsAre("../client", "--mode", "hunter2"));
}

TEST_F(Arguments, AConvertedRecordingIsFilteredToo) {
  must(kPrelude + R"(sed -i '$i kill -KILL $PPID' job.sh; echo ': >../done' >>job.sh
    sed -i 's/^exec //' job.sh
    DB_PASS=hunter2 cairn run -o out.cairn ./job.sh fast --token hunter2 || true
    await test -e done; cairn snapshot out.cairn.recording -o kept.cairn)");
  expect_job(commands_in("kept.cairn"));
}

TEST_F(Arguments, ACommandThatWasNotRecordedIsMaskedToo) {
  EXPECT_THAT(record("--jvm ./client -n 5 --token hunter2"),
              ElementsAre(ElementsAre("./client", "-n", "5", "--token", "***")));
}

}  // namespace
}  // namespace cairn::test
