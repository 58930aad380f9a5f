#include "record/ledger_reader/code_importer.h"

#include <fmt/format.h>

namespace cairn {
namespace {

template <class Row>
void read_more(const LedgerReader& ledger, ledger::Table table, std::vector<Row>& rows) {
  ledger.scan<Row>(table, rows.size(), ledger.header().rows[table],
                   [&](const Row& row) { rows.push_back(row); });
}

}  // namespace

Module read_module(const LedgerReader& ledger, const ledger::Module& row) {
  Module module{.path = ledger.text(row.path), .load_bias = row.load_bias};
  if (module.path.starts_with('/')) {
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::canonical(module.path, error);
    if (!error) module.path = resolved;
  }
  for (const char byte : ledger.text(row.build_id)) {
    module.build_id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return module;
}

ModuleId SharedCode::module(const Module& module, std::uint64_t fingerprint) {
  const auto [entry, is_new] = modules_.try_emplace({module.path, module.build_id, fingerprint});
  if (is_new) {
    entry->second = profile_.modules.add(module);
    frames_.resize(profile_.modules.size());
  }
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

CodeImporter::CodeImporter(LedgerReader& ledger, SharedCode& code) : ledger_(ledger), code_(code) {
  code.add_ledger();
}

StackId CodeImporter::stack_of_site(std::uint32_t site) {
  if (site >= site_keys_.size()) read_new_rows();
  if (site >= site_keys_.size() || site_keys_[site].node >= nodes_.size()) {
    throw DamagedLedger("stacks");
  }
  std::uint32_t node = site_keys_[site].node;
  for (path_.clear(); node != 0 && nodes_[node].stack == StackId::empty;) {
    if (nodes_[node].caller >= node || path_.size() == ledger::kMaxDepth) {
      throw DamagedLedger("stacks");
    }
    path_.push_back(node);
    node = nodes_[node].caller;
  }
  StackId stack = nodes_[node].stack;
  for (auto next = path_.rbegin(); next != path_.rend(); ++next) {
    stack = nodes_[*next].stack = code_.stack(stack, import_frame(nodes_[*next].frame));
  }
  return stack;
}

// Rows refer only to older rows, so each table is counted after those that refer to it.
void CodeImporter::read_new_rows() {
  ledger_.refresh();
  read_more(ledger_, ledger::kSiteKeys, site_keys_);
  ledger_.refresh();
  const std::uint32_t node_count = ledger_.count<ledger::Node>(ledger::kNodes);
  if (nodes_.empty()) nodes_.reserve(node_count);
  ledger_.scan<ledger::Node>(ledger::kNodes, nodes_.size(), node_count,
                             [&](const ledger::Node& row) {
                               nodes_.push_back({row.caller, row.frame, StackId::empty});
                             });
  ledger_.refresh();
  read_more(ledger_, ledger::kFrames, frames_);
  ledger_.refresh();
  read_more(ledger_, ledger::kModules, modules_);
  read_more(ledger_, ledger::kSourceFrames, source_frames_);
  frame_ids_.resize(frames_.size());
  module_ids_.resize(modules_.size());
}

StringId CodeImporter::import_text(ledger::Text text) {
  if (text.length == 0) return StringId::empty;
  StringId& id = texts_[text.offset];
  if (id == StringId::empty) id = code_.intern(ledger_.text(text));
  return id;
}

FrameId CodeImporter::import_frame(std::uint32_t frame) {
  if (frame >= frames_.size()) throw DamagedLedger("stacks");
  std::optional<FrameId>& id = frame_ids_[frame];
  if (id) return *id;
  if (const std::uint32_t source = frames_[frame].source; source != 0) {
    if (source >= source_frames_.size() || source_frames_[source].language > kLastLanguage)
      throw DamagedLedger("stacks");
    const auto& [function, file, line, language] = source_frames_[source];
    return id.emplace(
        code_.source_frame({import_text(function), import_text(file), line}, language));
  }
  const std::uint32_t module = frames_[frame].module;
  if (module >= modules_.size()) throw DamagedLedger("modules");
  if (module != 0 && module_ids_[module] == ModuleId::none) {
    module_ids_[module] =
        code_.module(read_module(ledger_, modules_[module]), modules_[module].fingerprint);
  }
  return id.emplace(code_.frame(module_ids_[module], frames_[frame].offset));
}

}  // namespace cairn
