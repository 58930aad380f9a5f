#pragma once

#include <cstdint>

#include "analysis/known_code.h"
#include "analysis/stack_rewriting.h"
#include "record/ledger_reader/code_importer.h"
#include "record/massif/options.h"
#include "record/symbols/symbolizer.h"

namespace cairn::massif {

// The call stacks of one ledger's sites, named and without their allocation functions. Nothing is
// read or named until it is asked for.
class SiteStacks {
 public:
  SiteStacks(LedgerReader& ledger, Symbolizer& symbolizer, const Options& options);
  SiteStacks(const SiteStacks&) = delete;
  SiteStacks& operator=(const SiteStacks&) = delete;

  // The number of the site in a row of the ledger. Throws DamagedLedger.
  std::uint32_t site_in(std::uint32_t row) { return importer_.site_in(row); }

  // Never empty. Throws DamagedLedger.
  StackId stack_of(std::uint32_t site);
  bool is_ignored(std::uint32_t site);

  // The loader's table of the modules that have thread-local storage, one for each thread.
  bool is_tls_table(std::uint32_t site);
  // What the runtimes' own clean-up at exit would free.
  bool is_libcxx_pool(std::uint32_t site);
  bool is_stream_buffer(std::uint32_t site);

  // For a site whose stack is not known: `0x0: ???`.
  StackId unknown_stack();

  Profile& profile() { return profile_; }

 private:
  StackId named_stack(std::uint32_t site);
  // These are about a stack's innermost frame.
  bool is_in_module(StackId stack, Library library) const;
  std::string_view function_of(StackId stack);

  Symbolizer& symbolizer_;
  const Options& options_;
  Profile profile_;
  SharedCode code_{profile_};
  CodeImporter importer_;
  std::size_t frames_named_ = 0;
  StackId unknown_stack_ = StackId::empty;
  AllocFnStripper built_in_;
  AllocFnStripper users_;
};

}  // namespace cairn::massif
