#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "profile/stack_interner.h"
#include "record/ledger_reader/ledger_reader.h"

namespace cairn {

Module read_module(const LedgerReader& ledger, const ledger::Module& row);

// The modules, frames and stacks of one profile, which several processes share: the same call in
// the same file is one frame, wherever each process had the file loaded.
class SharedCode {
 public:
  explicit SharedCode(Profile& profile) : profile_(profile) {}
  // For a copy of the other's profile.
  SharedCode(Profile& profile, const SharedCode& other)
      : profile_(profile),
        modules_(other.modules_),
        frames_(other.frames_),
        source_frames_(other.source_frames_),
        ledgers_(other.ledgers_) {}

  ModuleId module(const Module& module, std::uint64_t fingerprint);
  FrameId frame(ModuleId module, std::uint64_t offset);
  FrameId source_frame(const Location& location, Language language);
  StringId intern(std::string_view text) { return profile_.strings.intern(text); }
  StackId stack(StackId caller, FrameId frame);

  // The stacks of one ledger are distinct already, so looking them up starts with the second.
  void add_ledger();

 private:
  Profile& profile_;
  std::map<std::tuple<std::string, std::string, std::uint64_t>, ModuleId> modules_;
  Table<ModuleId, tsl::robin_map<std::uint64_t, FrameId>> frames_{1};
  std::map<std::tuple<StringId, StringId, std::uint32_t, Language>, FrameId> source_frames_;
  std::optional<StackInterner> stacks_;
  std::size_t ledgers_ = 0;
};

// Brings a ledger's stacks into a profile, each when it is first asked for. The ledger may grow
// meanwhile.
class CodeImporter {
 public:
  CodeImporter(LedgerReader& ledger, SharedCode& code);

  StackId stack_of_site(std::uint32_t site);
  // Only after stack_of_site.
  StringId type_of_site(std::uint32_t site) { return import_text(site_keys_[site].type); }

 private:
  struct Node {
    std::uint32_t caller;
    std::uint32_t frame;
    StackId stack;  // Empty until it is imported.
  };

  void read_new_rows();
  StringId import_text(ledger::Text text);
  FrameId import_frame(std::uint32_t frame);

  LedgerReader& ledger_;
  SharedCode& code_;
  std::vector<ledger::SiteKey> site_keys_;
  std::vector<ledger::SourceFrame> source_frames_;
  tsl::robin_map<std::uint32_t, StringId> texts_;  // By offset.
  std::vector<Node> nodes_;
  std::vector<ledger::Frame> frames_;
  std::vector<std::optional<FrameId>> frame_ids_;
  std::vector<ledger::Module> modules_;
  std::vector<ModuleId> module_ids_;
  std::vector<std::uint32_t> path_;
};

}  // namespace cairn
