#pragma once

#include <cstdlib>
#include <sstream>

#include "live/live.h"

namespace cairn::test {

// The objects of some sites: live at the end, and allocated.
using Objects = std::pair<std::uint64_t, std::uint64_t>;

struct Tally {
  Amount live;
  Amount allocated;

  Objects objects() const { return {live.blocks, allocated.blocks}; }
};

// Of the first process. An empty type or function stands for any.
inline Tally tally(const Profile& profile, std::string_view type, std::string_view function = "") {
  const Process& process = profile.processes.front();
  const Breakdown at_end = breakdown_at(process, process.timeline.size() - 1);
  Tally sum;
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    if (!type.empty() && profile.strings[site.type] != type) continue;
    if (!function.empty() && std::ranges::count(functions_of(profile, site.stack), function) == 0) {
      continue;
    }
    sum.live += at_end[id];
    sum.allocated += site.allocated;
  }
  return sum;
}

// A scratch folder where `java` is one JDK's, and finds the programs of tests/jvm/programs.
class Jdk {
 public:
  // Without a home, it is the one on PATH.
  explicit Jdk(const std::string& home = "")
      : prelude_(kPrelude + "export CLASSPATH='" + (binary_dir() / "tests/jvm/classes").string() +
                 "' AGENT='" + (binary_dir() / "lib/cairn/libcairn-jvm.so").string() + "'\n") {
    if (!home.empty()) prelude_ += "export JAVA_HOME='" + home + "'; PATH=$JAVA_HOME/bin:$PATH\n";
    // The first line is like: openjdk 17.0.15 2025-04-15
    std::string vendor;
    std::istringstream(must("java --version")) >> vendor >> version_;
  }

  int version() const { return version_; }
  Outcome run(const std::string& script) const { return scratch.run(prelude_ + script); }
  std::string must(const std::string& script) const { return scratch.must(prelude_ + script); }

  // With the flags that exact counts need.
  std::string java() const { return version_ < 17 ? "java -XX:+UseG1GC -XX:-UseTLAB " : "java "; }
  Outcome record(const std::string& arguments, const std::string& options = "") const {
    return run("cairn run --jvm -o out.cairn " + options + " -- " + java() + arguments);
  }
  Profile profile(const std::string& name = "out.cairn") const {
    return load_profile(scratch / name);
  }

  Scratch scratch;

 private:
  std::string prelude_;
  int version_ = 0;
};

// The JDK on PATH, and those whose homes CAIRN_TEST_JDKS lists, with colons between them.
template <class Check>
void on_each_jdk(const Check& check) {
  const char* const others = std::getenv("CAIRN_TEST_JDKS");
  std::istringstream homes(std::string(":") + (others == nullptr ? "" : others));
  for (std::string home; std::getline(homes, home, ':');) {
    const Jdk jdk(home);
    SCOPED_TRACE("JDK " + std::to_string(jdk.version()));
    check(jdk);
  }
}

}  // namespace cairn::test
