#include <algorithm>

#include "base/error.h"
#include "base/plain_text.h"
#include "formats/consistency.h"
#include "formats/digest/digest.h"
#include "formats/digest/digest_fields.h"

namespace cairn {
namespace digest {
namespace {

// Not ordered_json, as in the writer: adding a member to one of those takes time in proportion to
// its size.
using ParsedJson = nlohmann::json;

[[noreturn]] void refuse_key(const char* key, std::string_view fault) {
  throw Error("is a damaged digest: its \"{}\" {}", key, fault);
}

void require_key(const ParsedJson& object, const char* key) {
  if (!object.contains(key)) refuse_key(key, "is missing");
}

std::uint64_t number_in(const ParsedJson& object, const char* key) {
  if (!object.contains(key)) return 0;
  if (!object[key].is_number_unsigned()) refuse_key(key, "is not a whole number");
  return object[key].get<std::uint64_t>();
}

std::string text_in(const ParsedJson& object, const char* key) {
  if (object.contains(key) && !object[key].is_string()) refuse_key(key, "is not a string");
  return object.value(key, "");
}

bool flag_in(const ParsedJson& object, const char* key, bool if_absent) {
  if (object.contains(key) && !object[key].is_boolean()) refuse_key(key, "is not true or false");
  return object.value(key, if_absent);
}

// The key must be there.
template <class Pair>
Pair pair_in(const ParsedJson& object, const char* key) {
  const ParsedJson& pair = object[key];
  if (!pair.is_array() || pair.size() < 2 || !pair[0].is_number_unsigned() ||
      !pair[1].is_number_unsigned()) {
    refuse_key(key, "is not a pair of whole numbers");
  }
  return {pair[0].get<std::uint64_t>(), pair[1].get<std::uint64_t>()};
}

Amounts amounts_in(const ParsedJson& object) {
  Amounts amounts;
  for (std::size_t column = 0; column < amounts.size(); ++column) {
    if (object.contains(kColumns[column]))
      amounts[column] = pair_in<Amount>(object, kColumns[column]);
  }
  return amounts;
}

enum class Entries : std::uint8_t { objects, strings, either };

const ParsedJson& list_in(const ParsedJson& object, const char* key,
                          Entries entries = Entries::objects) {
  static const ParsedJson none = ParsedJson::array();
  const ParsedJson& list = object.contains(key) ? object[key] : none;
  if (!list.is_array()) refuse_key(key, "is not a list");
  for (const ParsedJson& entry : list) {
    if (!(entry.is_object() && entries != Entries::strings) &&
        !(entry.is_string() && entries != Entries::objects)) {
      refuse_key(key, "has an entry of the wrong kind");
    }
  }
  return list;
}

// What is known of the peak, besides its figure.
void read_peak_doubts(const ParsedJson& json, Process& process) {
  if (json.contains("peak_bounds")) {
    const auto bounds = pair_in<Bounds>(json, "peak_bounds");
    if (bounds.least > bounds.most) refuse_key("peak_bounds", "cross");
    process.peak_bounds = bounds;
  }
  if (json.contains("java_peak")) {
    const ParsedJson& java = json["java_peak"];
    if (!java.is_object()) refuse_key("java_peak", "is not an object");
    const auto method =
        std::find(kJavaMethods.begin(), kJavaMethods.end(), text_in(java, "method"));
    if (method == kJavaMethods.end()) refuse_key("java_peak", "has an unknown \"method\"");
    process.java_peak = {static_cast<JavaPeak::Method>(method - kJavaMethods.begin()),
                         number_in(java, "least_bytes"), number_in(java, "most_bytes")};
  }
}

class DigestImporter {
 public:
  Profile to_profile(const ParsedJson& json) && {
    require_key(json, kVersionField);
    if (const std::uint64_t version = number_in(json, kVersionField); version > kVersion) {
      throw Error("is a digest of version {}, which needs a newer cairn", version);
    }
    read_head(json);
    read_process(json);
    for (const ParsedJson& other : list_in(json, "other_processes")) read_process(other);
    check_consistency(profile_);
    set_usual_language(profile_);
    return std::move(profile_);
  }

 private:
  void read_process(const ParsedJson& json) {
    if (const std::string program = text_in(json, "program"); !program.empty()) {
      process_.command = {program};
    }
    if (!flag_in(json, "has_exit", true)) process_.ending = {Ending::Kind::replaced};
    read_peak_doubts(json, process_);
    Amounts unlisted = amounts_in(json);
    process_.timeline = {{.heap_bytes = unlisted[peak].bytes, .has_breakdown = true},
                         {.heap_bytes = unlisted[at_exit].bytes, .has_breakdown = true}};
    process_.peak = 0;
    require_key(json, "sites");
    for (const ParsedJson& site : list_in(json, "sites")) {
      const Amounts amounts = amounts_in(site);
      for (std::size_t column = 0; column < amounts.size(); ++column) {
        if (amounts[column].bytes > unlisted[column].bytes ||
            amounts[column].blocks > unlisted[column].blocks) {
          throw Error("is a damaged digest: its sites add up to more than its \"{}\"",
                      kColumns[column]);
        }
        unlisted[column] -= amounts[column];
      }
      add_site(stack_of(site), profile_.strings.intern(text_in(site, "type")), amounts);
    }
    if (!is_nothing(unlisted)) add_site(StackId::empty, StringId::empty, unlisted);
    if (is_single_moment_) process_.timeline.pop_back();
    profile_.processes.push_back(std::exchange(process_, {}));
  }

  void read_head(const ParsedJson& json) {
    const auto subject =
        std::ranges::find(kSubjects, text_in(json, "subject"), &SubjectTraits::name);
    if (subject == kSubjects.end()) refuse_key("subject", "is missing or unknown");
    profile_.subject = static_cast<Subject>(subject - kSubjects.begin());
    profile_.time_units = {TimeUnit::bytes};
    is_single_moment_ = flag_in(json, "is_single_moment", false);
    if (!flag_in(json, "has_counts", true)) {
      profile_.measures = {};
    } else if (is_single_moment_) {
      profile_.measures = {Measure::live_blocks, Measure::allocations};
    } else {
      profile_.measures = counted_measures();
    }
    profile_.sample_interval_bytes = number_in(json, "sample_interval_bytes");
    require_key(json, "filters");
    profile_.digest = {list_in(json, "filters", Entries::strings).get<std::vector<std::string>>(),
                       flag_in(json, "has_every_process", false)};
  }

  StackId stack_of(const ParsedJson& site) {
    const ParsedJson& callers = list_in(site, "callers", Entries::either);
    StackId stack = StackId::empty;
    for (auto caller = callers.rbegin(); caller != callers.rend(); ++caller) {
      stack =
          caller->is_string() ? add_call(stack, {{"function", *caller}}) : add_call(stack, *caller);
    }
    return add_call(stack, site);
  }

  StackId add_call(StackId caller, const ParsedJson& site) {
    Frame frame{number_in(site, "offset")};
    if (const std::string path = text_in(site, "module"); !path.empty()) {
      ModuleId& module = modules_[path];
      if (module == ModuleId::none) module = profile_.modules.add({path});
      frame.module = module;
    }
    if (const std::string function = text_in(site, "function"); !function.empty()) {
      frame.locations = {{profile_.strings.intern(function),
                          profile_.strings.intern(text_in(site, "file")),
                          static_cast<std::uint32_t>(number_in(site, "line"))}};
    }
    return profile_.stacks.add({caller, profile_.frames.add(std::move(frame))});
  }

  void add_site(StackId stack, StringId type, const Amounts& amounts) {
    const SiteId site =
        process_.sites.add({.stack = stack, .allocated = amounts[allocated], .type = type});
    for (const Column column : {peak, at_exit}) {
      process_.timeline[column].changes.push_back({site, amounts[column]});
    }
  }

  Profile profile_;
  Process process_;
  bool is_single_moment_ =
      false;  // Of a file that has neither a peak nor an exit, such as pprof's.
  tsl::robin_map<std::string, ModuleId> modules_;
};

}  // namespace
}  // namespace digest

bool looks_like_digest(std::string_view content) {
  constexpr std::size_t kHeadBytes = 256;
  // A tool that sorts or formats JSON may have moved the field.
  const bool is_object = content.starts_with('{') || content.starts_with("\xEF\xBB\xBF{");
  return content.substr(0, is_object ? content.npos : kHeadBytes).find("\"cairn_digest\"") !=
         content.npos;
}

Profile read_digest(std::string_view content) {
  if (content.size() > digest::kLargestDigestBytes) {
    throw Error("is a digest larger than the limit of {} MiB", digest::kLargestDigestBytes >> 20);
  }
  try {
    return digest::DigestImporter().to_profile(digest::ParsedJson::parse(content));
  } catch (const digest::ParsedJson::exception& fault) {
    const std::string_view what = fault.what();
    throw Error("is a damaged digest: {}", printable(what.substr(what.find(' ') + 1)));
  }
}

}  // namespace cairn
