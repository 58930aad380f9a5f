#include "guest/jvm/options.h"

#include <charconv>
#include <map>

#include "base/error.h"

namespace cairn::jvm {
namespace {

struct Option {
  std::string_view name;
  std::string_view value;

  [[noreturn]] void reject(std::string_view expected) const {
    throw Error("{}={}: expected {}", name, value, expected);
  }
  [[noreturn]] void refuse(std::string_view mode) const {
    throw Error("{}={} is not supported: of HPROF's modes this agent has heap=sites, and not {}",
                name, value, mode);
  }

  bool yes_or_no() const {
    if (value != "y" && value != "n") reject("y or n");
    return value == "y";
  }

  template <class Number>
  Number number(std::string_view digits, Number most, std::string_view expected) const {
    Number result{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), result);
    if (error != std::errc() || end != digits.end() || !(result >= 0 && result <= most)) {
      reject(expected);
    }
    return result;
  }

  std::uint32_t bytes() const {
    const std::size_t unit =
        value.empty() ? value.npos : std::string_view("kKmM").find(value.back());
    const int shift = unit == value.npos ? 0 : unit < 2 ? 10 : 20;
    const std::string_view digits = value.substr(0, value.size() - (shift == 0 ? 0 : 1));
    return number(digits, 1 << (30 - shift), "a size such as 512K, up to 1024M") << shift;
  }
};

void refuse_other_modes(const Option& option) {
  if (option.name == "heap") {
    if (option.value == "dump" || option.value == "all") {
      option.refuse("heap dumps (jcmd PID GC.heap_dump makes one)");
    }
    if (option.value != "sites") option.reject("sites");
  } else if (option.name == "format") {
    if (option.value == "b") option.refuse("binary output");
    if (option.value != "a") option.reject("a");
  } else if (option.name == "cpu" || option.name == "interval") {
    option.refuse("CPU profiling");
  } else if (option.name == "net") {
    option.refuse("output to a socket");
  } else if (option.name == "monitor") {
    if (option.yes_or_no()) option.refuse("monitor contention");
  } else if (option.name == "msa") {
    if (option.yes_or_no()) option.refuse("micro state accounting");
  } else {
    throw Error("unknown option \"{}\"; the option help lists them all", option.name);
  }
}

void apply(const Option& option, Options& options) {
  const std::map<std::string_view, bool*> switches = {
      {"lineno", &options.has_line_numbers},     {"thread", &options.is_by_thread},
      {"doe", &options.dumps_on_exit},           {"force", &options.overwrites},
      {"verbose", &options.is_verbose},          {"internals", &options.uses_internals},
      {"check", &options.settings.check_stacks}, {"gc", &options.collects_on_request},
  };
  if (const auto found = switches.find(option.name); found != switches.end()) {
    *found->second = option.yes_or_no();
  } else if (option.name == "depth") {
    options.settings.depth =
        option.number<int>(option.value, ledger::kMaxDepth, "a number of frames, up to 1024");
  } else if (option.name == "cutoff") {
    options.cutoff = option.number(option.value, 1.0, "a fraction from 0 to 1");
  } else if (option.name == "sample") {
    options.settings.sample_bytes = option.bytes();
  } else if (option.name == "file") {
    if (option.value.empty()) option.reject("the name of a file");
    options.file = option.value;
  } else {
    refuse_other_modes(option);
  }
}

}  // namespace

const char* const kUsage = R"(usage: java -agentpath:libcairn-jvm.so=heap=sites[,NAME=VALUE...]

depth=4              frames in a trace
cutoff=0.0001        leave out sites with less than this fraction of the live bytes
lineno=y             show line numbers
thread=n             keep the traces of different threads apart
doe=y                report at the exit, as well as on SIGQUIT
file=java.hprof.txt  where to write
force=y              overwrite that file; with n, put the pid in its name if it exists
verbose=y            say on stderr when a report is written
sample=0             estimate, from one sample in about so many bytes, such as 512K
gc=y                 force a full collection before the report on SIGQUIT
check=n              compare every remembered stack with JVMTI's (slow)
internals=y          read HotSpot's own structures; with n, use nothing but JVMTI (slow)
)";

Options parse_options(std::string_view text) {
  Options options;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), item.size() + 1));
    const std::size_t equals = std::min(item.find('='), item.size());
    apply({item.substr(0, equals), item.substr(std::min(equals + 1, item.size()))}, options);
  }
  return options;
}

}  // namespace cairn::jvm
