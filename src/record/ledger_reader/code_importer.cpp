#include "record/ledger_reader/code_importer.h"

#include <fmt/format.h>

namespace cairn {
namespace {

template <class Row>
void read_more(const LedgerReader& ledger, ledger::Table table, std::uint32_t count,
               std::vector<Row>& rows) {
  ledger.scan<Row>(table, rows.size(), count, [&](const Row& row) { rows.push_back(row); });
}

// The first module is the program, which may have been started through a link. Empty if it was not.
std::string name_started_as(const LedgerReader& ledger, const Module& program) {
  const std::vector<std::string> command = ledger.command();
  const std::string name = command.empty() ? "" : std::filesystem::path(command[0]).filename();
  // A login shell's name has a dash before it, and a server may put any words there.
  const bool is_file_name = !name.starts_with('-') && name.find(' ') == std::string::npos;
  return is_file_name && name != std::filesystem::path(program.path).filename() ? name : "";
}

}  // namespace

Module read_module(const LedgerReader& ledger, const ledger::Module& row) {
  Module module{.path = ledger.text(row.path), .load_bias = row.load_bias};
  if (module.path.starts_with('/') && ledger.header().has_resolved_paths == 0) {
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::canonical(module.path, error);
    if (!error) module.path = resolved;
  }
  for (const char byte : ledger.text(row.build_id)) {
    module.build_id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return module;
}

struct SharedCode::OpenAncestor {
  OpenAncestor(LedgerReader opened, SharedCode& code)
      : ledger(std::move(opened)), importer(ledger, code) {}

  LedgerReader ledger;
  CodeImporter importer;
};

SharedCode::SharedCode(Profile& profile) : profile_(profile) {}

SharedCode::SharedCode(Profile& profile, const SharedCode& other)
    : profile_(profile),
      modules_(other.modules_),
      frames_(other.frames_),
      source_frames_(other.source_frames_),
      ledgers_(other.ledgers_) {}

SharedCode::~SharedCode() = default;

ModuleId SharedCode::module(const Module& module, std::uint64_t fingerprint) {
  const auto [entry, is_new] = modules_.try_emplace({module.path, module.build_id, fingerprint});
  if (is_new) {
    entry->second = profile_.modules.add(module);
    frames_.resize(profile_.modules.size());
  }
  // A program that was started under several names has only its file's.
  if (std::string& name = profile_.modules[entry->second].started_as; name != module.started_as)
    name.clear();
  return entry->second;
}

FrameId SharedCode::frame(ModuleId module, std::uint64_t offset) {
  // Offsets are aligned more often than not, and the table wants its low bits mixed.
  const std::uint64_t key = __builtin_bswap64(offset * 0x9e3779b97f4a7c15);
  const auto [entry, is_new] =
      frames_[module].try_emplace(key, static_cast<FrameId>(profile_.frames.size()));
  if (is_new) profile_.frames.add({profile_.modules[module].load_bias + offset, module});
  return entry->second;
}

FrameId SharedCode::source_frame(const Location& location, Language language) {
  const auto [entry, is_new] =
      source_frames_.try_emplace({location.function, location.file, location.line, language});
  if (is_new) entry->second = profile_.frames.add({.locations = {location}, .language = language});
  return entry->second;
}

StackId SharedCode::stack(StackId caller, FrameId frame) {
  return stacks_ ? stacks_->intern(caller, frame) : profile_.stacks.add({caller, frame});
}

void SharedCode::add_ledger() {
  if (++ledgers_ > 1 && !stacks_) stacks_.emplace(profile_.stacks);
}

CodeImporter& SharedCode::importer_of(std::uint32_t ancestor, const LedgerReader& descendant) {
  constexpr std::size_t kMostOpen = 64;
  const auto known = std::ranges::find(ancestors_, ancestor,
                                       [](const auto& open) { return open->ledger.number(); });
  if (known != ancestors_.end()) {
    std::rotate(known, known + 1, ancestors_.end());
  } else {
    if (ancestors_.size() == kMostOpen) ancestors_.erase(ancestors_.begin());
    ancestors_.push_back(std::make_unique<OpenAncestor>(descendant.open_source(ancestor), *this));
  }
  return ancestors_.back()->importer;
}

CodeImporter::CodeImporter(LedgerReader& ledger, SharedCode& code)
    : ledger_(ledger), code_(code), last_inherited_site_(ledger.header().last_inherited_site) {
  code.add_ledger();
}

std::uint32_t CodeImporter::site_in(std::uint32_t row) {
  const std::uint32_t inherited = key_in(row).inherited_site;
  if (inherited > last_inherited_site_ || (std::uint64_t{last_inherited_site_} + row) >> 24 != 0) {
    throw DamagedLedger("sites");
  }
  return inherited != 0 || row == 0 ? inherited : last_inherited_site_ + row;
}

StringId CodeImporter::thread_in(std::uint32_t row) {
  const std::uint32_t thread = key_in(row).thread;
  if (thread == 0) return StringId::empty;
  if (thread > ledger::kOtherThreads) throw DamagedLedger("threads");
  if (thread == ledger::kOtherThreads) return code_.intern("(other threads)");
  if (ledger_.header().thread_names[thread - 1].length == 0) ledger_.refresh();
  return import_text(ledger_.header().thread_names[thread - 1]);
}

StackId CodeImporter::stack_of_site(std::uint32_t site) {
  if (site == 0) return StackId::empty;
  const auto [importer, row] = origin_of(site);
  return importer->stack_in(row);
}

StringId CodeImporter::type_of_site(std::uint32_t site) {
  if (site == 0) return StringId::empty;
  const auto [importer, row] = origin_of(site);
  return importer->import_text(importer->key_in(row).type);
}

std::pair<CodeImporter*, std::uint32_t> CodeImporter::origin_of(std::uint32_t site) {
  if (site > last_inherited_site_) return {this, site - last_inherited_site_};
  if (ancestors_.empty()) ancestors_ = ledger_.read_all<ledger::Ancestor>(ledger::kAncestors);
  const auto later =
      std::ranges::lower_bound(ancestors_, site, {}, &ledger::Ancestor::last_inherited_site);
  if (later == ancestors_.begin()) throw DamagedLedger("its parent");
  return {&code_.importer_of(later[-1].ledger, ledger_), site - later[-1].last_inherited_site};
}

// A row that is needed has been written. But it may have been only claimed when its table was read,
// so one that looks empty is read again.
const ledger::SiteKey& CodeImporter::key_in(std::uint32_t row) {
  if (row >= site_keys_.size()) read_new_rows();
  if (row >= site_keys_.size()) throw DamagedLedger("stacks");
  ledger::SiteKey& key = site_keys_[row];
  if (key.node == 0 && key.inherited_site == 0) {
    key = ledger_.read_one<ledger::SiteKey>(ledger::kSiteKeys, row);
  }
  return key;
}

const CodeImporter::Node& CodeImporter::node_at(std::uint32_t node) {
  if (node >= nodes_.size()) read_new_rows();
  if (node >= nodes_.size()) throw DamagedLedger("stacks");
  if (node != 0 && (nodes_[node].frame == 0 || nodes_[node].caller == 0) &&
      nodes_[node].stack == StackId::empty) {
    const auto row = ledger_.read_one<ledger::Node>(ledger::kNodes, node);
    nodes_[node] = {row.caller, row.frame, StackId::empty};
  }
  return nodes_[node];
}

StackId CodeImporter::stack_in(std::uint32_t row) {
  std::uint32_t node = key_in(row).node;
  for (path_.clear(); node_at(node).stack == StackId::empty && node != 0;) {
    if (nodes_[node].caller >= node || path_.size() > ledger::kMaxDepth) {
      throw DamagedLedger("stacks");
    }
    path_.push_back(node);
    node = nodes_[node].caller;
  }
  StackId stack = nodes_[node].stack;
  for (auto next = path_.rbegin(); next != path_.rend(); ++next) {
    const std::uint32_t frame = nodes_[*next].frame;
    if ((frame & ledger::kVariantFrame) == 0) stack = code_.stack(stack, import_frame(frame));
    nodes_[*next].stack = stack;
  }
  return stack;
}

void CodeImporter::read_new_rows() {
  ledger_.refresh();
  const auto& rows = ledger_.header().rows;
  read_more(ledger_, ledger::kSiteKeys, rows[ledger::kSites], site_keys_);
  const std::uint32_t node_count = ledger_.count<ledger::Node>(ledger::kNodes);
  if (nodes_.empty()) nodes_.reserve(node_count);
  ledger_.scan<ledger::Node>(ledger::kNodes, nodes_.size(), node_count,
                             [&](const ledger::Node& row) {
                               nodes_.push_back({row.caller, row.frame, StackId::empty});
                             });
  read_more(ledger_, ledger::kFrames, rows[ledger::kFrames], frames_);
  read_more(ledger_, ledger::kSourceFrames, rows[ledger::kSourceFrames], source_frames_);
  read_more(ledger_, ledger::kText, rows[ledger::kText], letters_);
  frame_ids_.resize(frames_.size());
}

StringId CodeImporter::import_text(ledger::Text text) {
  if (text.length == 0) return StringId::empty;
  StringId& id = texts_[text.offset];
  if (id != StringId::empty) return id;
  const std::string_view all(letters_.data(), letters_.size());
  const std::string_view known =
      all.substr(std::min<std::size_t>(text.offset, all.size()), text.length);
  // It may have been only claimed, or not even that, when the table was read.
  const bool is_whole = known.size() == text.length && known.find('\0') == known.npos;
  return id = is_whole ? code_.intern(known) : code_.intern(ledger_.text(text));
}

FrameId CodeImporter::import_frame(std::uint32_t frame) {
  if (frame >= frames_.size()) read_new_rows();
  if (frame >= frames_.size()) throw DamagedLedger("stacks");
  if (const std::optional<FrameId> id = frame_ids_[frame]) return *id;
  ledger::Frame row = frames_[frame];
  if (row.source == 0 && (row.offset == 0 || row.module == 0)) {
    row = ledger_.read_one<ledger::Frame>(ledger::kFrames, frame);
  }
  if (row.source != 0) {
    if (row.source >= source_frames_.size()) read_new_rows();
    if (row.source < source_frames_.size() && source_frames_[row.source].function.length == 0) {
      source_frames_[row.source] =
          ledger_.read_one<ledger::SourceFrame>(ledger::kSourceFrames, row.source);
    }
    if (row.source >= source_frames_.size() || source_frames_[row.source].language > kLastLanguage)
      throw DamagedLedger("stacks");
    const auto& [function, file, line, language] = source_frames_[row.source];
    return frame_ids_[frame].emplace(
        code_.source_frame({import_text(function), import_text(file), line}, language));
  }
  ModuleId& module = module_ids_[row.module];
  if (row.module != 0 && module == ModuleId::none) {
    const auto found = ledger_.read_one<ledger::Module>(ledger::kModules, row.module);
    if (found.is_written == 0) throw DamagedLedger("modules");
    Module described = read_module(ledger_, found);
    if (row.module == 1) described.started_as = name_started_as(ledger_, described);
    module = code_.module(described, found.fingerprint);
  }
  return frame_ids_[frame].emplace(code_.frame(module, row.offset));
}

}  // namespace cairn
