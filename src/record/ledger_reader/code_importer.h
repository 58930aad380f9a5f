#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "profile/stack_interner.h"
#include "record/ledger_reader/ledger_reader.h"

namespace cairn {

Module read_module(const LedgerReader& ledger, const ledger::Module& row);

class CodeImporter;

// The modules, frames and stacks of one profile, which several processes share: the same call in
// the same file is one frame, wherever each process had the file loaded.
class SharedCode {
 public:
  explicit SharedCode(Profile& profile);
  // For a copy of the other's profile.
  SharedCode(Profile& profile, const SharedCode& other);
  SharedCode(const SharedCode&) = delete;
  SharedCode& operator=(const SharedCode&) = delete;
  ~SharedCode();

  ModuleId module(const Module& module, std::uint64_t fingerprint);
  FrameId frame(ModuleId module, std::uint64_t offset);
  FrameId source_frame(const Location& location, Language language);
  StringId intern(std::string_view text) { return profile_.strings.intern(text); }
  StackId stack(StackId caller, FrameId frame);

  // The stacks of one ledger are distinct already, so looking them up starts with the second.
  void add_ledger();
  // For the ledger of a process's ancestor, which its other children will ask for too.
  CodeImporter& importer_of(std::uint32_t ancestor, const LedgerReader& descendant);

 private:
  struct OpenAncestor;

  Profile& profile_;
  std::map<std::tuple<std::string, std::string, std::uint64_t>, ModuleId> modules_;
  Table<ModuleId, tsl::robin_map<std::uint64_t, FrameId>> frames_{1};
  std::map<std::tuple<StringId, StringId, std::uint32_t, Language>, FrameId> source_frames_;
  std::optional<StackInterner> stacks_;
  std::size_t ledgers_ = 0;
  std::vector<std::unique_ptr<OpenAncestor>> ancestors_;  // The last was used most recently.
};

// Brings a ledger's stacks into a profile, each when it is first asked for. The ledger may grow
// meanwhile.
class CodeImporter {
 public:
  CodeImporter(LedgerReader& ledger, SharedCode& code);

  // The number of the site in a row; see ledger::Ancestor.
  std::uint32_t site_in(std::uint32_t row);
  StringId thread_in(std::uint32_t row);
  // For a site's number, which may be an ancestor's.
  StackId stack_of_site(std::uint32_t site);
  StringId type_of_site(std::uint32_t site);

 private:
  struct Node {
    std::uint32_t caller;
    std::uint32_t frame;
    StackId stack;  // Empty until it is imported.
  };

  // The importer of the ledger in which a site began, and its row there.
  std::pair<CodeImporter*, std::uint32_t> origin_of(std::uint32_t site);
  const ledger::SiteKey& key_in(std::uint32_t row);
  const Node& node_at(std::uint32_t node);
  StackId stack_in(std::uint32_t row);
  void read_new_rows();
  StringId import_text(ledger::Text text);
  FrameId import_frame(std::uint32_t frame);

  LedgerReader& ledger_;
  SharedCode& code_;
  std::uint32_t last_inherited_site_;
  std::vector<ledger::Ancestor> ancestors_;
  std::vector<ledger::SiteKey> site_keys_;
  std::vector<ledger::SourceFrame> source_frames_;
  std::vector<char> letters_;
  tsl::robin_map<std::uint32_t, StringId> texts_;  // By offset.
  std::vector<Node> nodes_;
  std::vector<ledger::Frame> frames_;
  std::vector<std::optional<FrameId>> frame_ids_;
  tsl::robin_map<std::uint32_t, ModuleId> module_ids_;
  std::vector<std::uint32_t> path_;
};

}  // namespace cairn
