#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>
#include <string>
#include <vector>

#include "record/symbols/symbolizer.h"
#include "support/scratch.h"

namespace cairn::test {

using Lines = std::vector<std::string>;

// A folder with the sources of programs/, where tests build programs and name their addresses.
class SymbolFixture : public Scratch {
 public:
  SymbolFixture() { must("cp $SRC/tests/symbols/programs/* . && gcc -c here.c"); }

  Module module(const std::string& file) const {
    std::string id = must("readelf -n " + file + " | awk '/Build ID/ { printf $3 }'");
    return {path() / file, std::move(id), 0x5500'0000'0000};
  }

  // A frame in the file for each hex address that the script prints.
  Profile frames(const std::string& file, const std::string& script) const {
    Profile profile;
    const ModuleId id = profile.modules.add(module(file));
    std::istringstream addresses(must(script));
    for (std::uint64_t address = 0; addresses >> std::hex >> address;) {
      profile.frames.add({address + profile.modules[id].load_bias, id});
    }
    return profile;
  }

  // A frame for each call that the program makes to here().
  Profile calls_of(const std::string& program) const { return frames(program, "./" + program); }

  // A line for each frame: "inlined file:1 < real file:2", with this folder written as @.
  Lines describe(const Profile& profile) const {
    Lines lines;
    for (const Frame& frame : profile.frames) {
      Lines parts;
      for (const Location& location : frame.locations) {
        std::string& part = parts.emplace_back(profile.strings[location.function]);
        std::string file(profile.strings[location.file]);
        if (file.starts_with(path().string())) file.replace(0, path().string().size(), "@");
        if (!file.empty()) part += fmt::format(" {}:{}", file, location.line);
      }
      lines.push_back(fmt::format("{}", fmt::join(parts, " < ")));
    }
    return lines;
  }

  Lines names(Profile profile, const NameOptions& options = {}) const {
    Symbolizer(options).name_frames(profile);
    return describe(profile);
  }
};

inline NameSource source_of_names(Profile profile, const NameOptions& options = {}) {
  Symbolizer(options).name_frames(profile);
  return profile.modules[ModuleId{1}].names;
}

// What programs/shop.cpp gives with all of its debug information.
inline Lines shop_in_full(const std::string& restock = "shop::(anonymous namespace)::restock",
                          const std::string& lambda = "::{lambda}::operator()") {
  return {
      "shop::Cart<int>::add(int) @/shop.cpp:12 < shop::fill(int) @/shop.cpp:17 < "
      "shop::order(int) @/shop.cpp:20",
      fmt::format("{0}{1} @/shop.cpp:27 < {0} @/shop.cpp:30 < "
                  "shop::close()::Till::count() @/shop.cpp:37",
                  restock, lambda),
      "main @/shop.cpp:50",
  };
}

inline Lines shop_without_inlined_calls() {
  return {"shop::order(int) @/shop.cpp:12", "shop::close()::Till::count() @/shop.cpp:27",
          "main @/shop.cpp:50"};
}

inline Lines shop_without_lines() {
  return {"shop::order(int)", "shop::close()::Till::count()", "main"};
}

inline Lines shop_without_names() { return Lines(3); }

}  // namespace cairn::test
