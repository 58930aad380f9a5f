#include "record/session/arguments/credentials.h"
#include <regex.h>
#include <array>
#include <cctype>
#include <new>
#include <optional>
#include <string>
#include <vector>
#include "analysis/code_place.h"
#include "base/name_list.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

// In lower case: "db", "api" and "key" for --db.apiKey2.
std::vector<std::string> parts_of_name(std::string_view name) {
  std::vector<std::string> parts;
  unsigned char before = 0;
  for (const char byte : name) {
    const auto letter = static_cast<unsigned char>(byte);
    if (std::isalpha(letter) != 0) {
      if (std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(letter) != 0)) {
        parts.emplace_back();
      }
      parts.back() += static_cast<char>(std::tolower(letter));
    }
    before = letter;
  }
  return parts;
}

bool ends_with_one_of(std::string_view text, NameList suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view end) { return text.ends_with(end); });
}

// These mean a secret wherever they stand in a name.
bool is_secret_word(std::string_view part) {
  return ends_with_one_of(
      part,
      {"password",      "passwords",  "passwd",     "passphrase",  "passcode",      "secret",
       "secrets",       "token",      "credential", "credentials", "authorization", "apikey",
       "accesskey",     "secretkey",  "privatekey", "authkey",     "apikeys",       "masterkey",
       "encryptionkey", "signingkey", "sshkey",     "psk"});
}

// These have other meanings too, and count only at its end.
bool may_be_secret_word(std::string_view part) {
  return is_any(part, {"key", "auth", "pw", "pat", "creds", "cookie", "bearer", "jwt", "sig",
                       "signature", "dsn"}) ||
         (ends_with_one_of(part, {"pass", "pwd"}) && !is_any(part, {"bypass", "compass"}));
}

}  // namespace

bool names_a_credential(std::string_view name, std::string_view value) {
  const std::vector<std::string> parts = parts_of_name(name);
  if (parts.empty() || value.empty() ||
      is_any(parts.front(), {"no", "ask", "prompt", "skip", "max", "min", "num"}) ||
      is_any(parts.back(), {"file", "path", "dir", "stdin", "fd", "env", "name", "type", "url",
                            "count", "length", "size", "limit", "ttl", "timeout"})) {
    return false;
  }
  // As in sort --key=2, or ffmpeg -pass 1.
  const bool is_ordinal = value.size() <= 2 && value.find_first_not_of("0123456789") == value.npos;
  // As in --api-keys, but not --keys=1000.
  const bool is_plural = parts.size() > 1 && is_any(parts.back(), {"keys", "tokens"}) &&
                         value.find_first_not_of("0123456789") != value.npos;
  return std::ranges::any_of(parts, is_secret_word) || is_plural ||
         (may_be_secret_word(parts.back()) && !is_ordinal);
}

namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kMask = "***";
constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
constexpr std::string_view kBlanks = " \t\n";
constexpr std::string_view kShellOperators = ";|&()`\n";

// POSIX expressions, in which the second group is the secret.
constexpr std::array kShapes = {
    // In a URL, or a database's address.
    R"((://[^/:@ ]*:)([0-9]*[^0-9/ ][^ ]*)@)",
    R"((://[^/:@ ]*:)([^/ ]+)@)",
    R"((://)([A-Za-z0-9_-]{20,})[:@])",
    R"((^|[= ])[A-Za-z0-9_.-]+:([^/@ ]+)@[A-Za-z0-9(/])",
    R"((hooks\.slack\.com/services/|/api/webhooks/)([A-Za-z0-9/_-]+))",
    R"(([Bb]earer +)([A-Za-z0-9._~+/=-]{8,}))",
    R"((PASSWORD|password|IDENTIFIED BY|identified by) +'([^']+)')",
    R"((PRIVATE KEY-----)(.+))",
    R"((jdbc:oracle:[a-z0-9]+:[^/@ ]+/)([^@ ]+)@)",
    R"((<[A-Za-z_:]*[Pp]assword>|<[A-Za-z_:]*[Ss]ecret>|<[A-Za-z_:]*[Tt]oken>)([^<]+)<)",
    // The tokens of GitHub, GitLab, Slack, Stripe, OpenAI, npm, PyPI, Hugging Face, Vault, Google
    // and AWS, and JSON Web Tokens.
    R"((^|[^A-Za-z0-9])((gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_live_|[sr]k_test_|sk-|pypi-Ag|hv[sb]\.|AIza|ya29\.)[A-Za-z0-9_-]{16,}))",
    R"((^|[^A-Za-z0-9])((npm|hf)_[A-Za-z0-9]{30,}))",
    R"((^|[^A-Za-z0-9])((AKIA|ASIA)[A-Z0-9]{16}))",
    R"((^|[^A-Za-z0-9])(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]{8,}))",
};

void mask_shapes(std::string& text) {
  static const auto compiled = [] {
    std::array<regex_t, kShapes.size()> expressions{};
    for (std::size_t index = 0; index < kShapes.size(); ++index) {
      if (::regcomp(&expressions[index], kShapes[index], REG_EXTENDED) != 0) throw std::bad_alloc();
    }
    return expressions;
  }();
  for (const regex_t& shape : compiled) {
    std::array<regmatch_t, 3> groups{};
    for (std::size_t at = 0;; at += kMask.size()) {
      const int result =
          ::regexec(&shape, &text[at], groups.size(), groups.data(), at == 0 ? 0 : REG_NOTBOL);
      if (result == REG_NOMATCH) break;
      if (result != 0) throw std::bad_alloc();
      at += static_cast<std::size_t>(groups[2].rm_so);
      text.replace(at, static_cast<std::size_t>(groups[2].rm_eo - groups[2].rm_so), kMask);
    }
  }
}

// The name that a `=` or a `:` follows, with or without quotes.
std::string_view name_before(std::string_view text, std::size_t separator) {
  text = text.substr(0, separator);
  text = text.substr(0, text.find_last_not_of(" \"'\\") + 1);
  text = text.substr(text.find_last_not_of(kNameLetters) + 1);
  return text.starts_with("-H") ? text.substr(2) : text;  // curl's header, joined to its option.
}

// NAME=VALUE and NAME: VALUE within other text: queries, connection strings, headers and JSON.
void mask_fields(std::string& text) {
  for (std::size_t at = 0; (at = text.find_first_of("=:", at)) != text.npos; ++at) {
    std::size_t begin = text.find_first_not_of(" \\", at + 1);
    if (begin == text.npos || text[begin] == ':' || (text[begin] == '/' && text[at] == ':'))
      continue;
    const bool is_header = text[at] == ':' && (text[at + 1] == ' ' || text.find(' ') > at);
    std::string ends = is_header ? "\"'\n" : "\"'\n &;";
    // In a connection string, only a semicolon ends a value.
    if (const std::size_t semicolon = text.find(';');
        !is_header && semicolon < at && text.find('=') < semicolon && text.find(' ') > semicolon)
      ends = "\"'\n;";
    if (text[begin] == '"' || text[begin] == '\'') ends = text.substr(begin++, 1);
    std::size_t end = text.find_first_of(ends, begin);
    // A quote that is escaped is a part of the value, unless the opening one was escaped too.
    const bool is_plainly_quoted = ends.size() == 1 && text[begin - 2] != '\\';
    while (is_plainly_quoted && end != text.npos && text[end - 1] == '\\')
      end = text.find_first_of(ends, end + 1);
    const std::size_t size = std::min(end, text.size()) - begin;
    if (names_a_credential(name_before(text, at), std::string_view(text).substr(begin, size))) {
      text.replace(begin, size, kMask);
    }
  }
}

// --password=VALUE, TOKEN=VALUE or --env=TOKEN=VALUE, where the value is all the rest of the word.
std::optional<std::size_t> start_of_assigned_secret(std::string_view word) {
  for (std::size_t begin = 0;;) {
    const std::size_t end = word.find_first_not_of(kNameLetters, begin);
    if (end == word.npos || word[end] != '=') return std::nullopt;
    if (names_a_credential(word.substr(begin, end - begin), word.substr(end + 1))) return end + 1;
    begin = end + 1;
  }
}

// The option with which a well-known program takes a password, though its name does not say so.
std::string_view password_option_of(std::string_view program) {
  if (is_any(program,
             {"sshpass", "login", "mongo", "mongosh", "mongodump", "mongorestore", "cqlsh"})) {
    return "-p";
  }
  if (is_any(program,
             {"zip", "unzip", "sqlcmd", "bcp", "mosquitto_pub", "mosquitto_sub", "ipmitool"})) {
    return "-P";
  }
  if (starts_with_any(program, {"redis-", "valkey-"})) return "-a";
  if (program.starts_with("ldap")) return "-w";
  return program == "openssl" ? "-k" : "";
}

// Follows one command from word to word. Any word may be a program, as after env or sudo.
class OptionContext {
 public:
  // Where the secret begins, if the word is one or ends in one.
  std::optional<std::size_t> start_of_secret(std::string_view word) const {
    if (word.starts_with("--") && !word.starts_with("--user=")) return std::nullopt;
    if (is_value_of_secret_option(word)) return 0;
    const std::string_view option = word.substr(0, 2);
    if (word.size() > 2 &&
        (option == password_option_ || (option == "-p" && has_joined_password_))) {
      return 2;
    }
    // curl's USER:PASSWORD, and Samba's USER%PASSWORD. Docker has UID:GID in the same place.
    if (is_any(previous_, {"-u", "-U", "--user", "--proxy-user"}) || word.starts_with("--user=") ||
        (option == "-u" && has_curl_) || follows_curl_option('u')) {
      const std::size_t colon = word.find_first_of(":%");
      if (colon != word.npos && (has_curl_ || !is_numeric(word.substr(colon)))) return colon + 1;
    }
    return std::nullopt;
  }

  // As after sh -c or bash -ec.
  bool expects_script() const {
    return previous_.starts_with('-') && previous_.ends_with('c') && previous_.size() <= 5;
  }

  void add(std::string_view word) {
    const std::string_view program = file_name_of(word);
    if (const std::string_view option = password_option_of(program); !option.empty()) {
      password_option_ = option;
    }
    has_joined_password_ |=
        starts_with_any(program, {"mysql", "mariadb", "7z"}) || is_any(program, {"rar", "unrar"});
    has_curl_ |= program == "curl";
    has_user_ |= is_any(word, {"-u", "-U", "--user", "--username"});
    is_setting_ = previous_ == "set";
    previous_ = word;
  }

 private:
  static bool is_numeric(std::string_view text) {
    return text.find_first_not_of("0123456789:.,") == text.npos;
  }

  // Short options can be run together, as in -sSu.
  bool follows_curl_option(char letter) const {
    return has_curl_ && previous_.starts_with('-') && !previous_.starts_with("--") &&
           previous_.ends_with(letter);
  }

  bool is_value_of_secret_option(std::string_view word) const {
    if (previous_.empty()) return false;
    if (previous_ == password_option_) return true;
    if (follows_curl_option('b')) return word.find('=') != word.npos;  // Cookies, or else a file.
    // After a user's name -p is a password, unless it is a port or a pid. MySQL's asks for one.
    if (previous_ == "-p") {
      return has_user_ && !has_joined_password_ && !is_numeric(word) && !word.starts_with('-');
    }
    return (previous_.starts_with('-') || is_setting_) && previous_.find('=') == previous_.npos &&
           previous_.find_first_of(kBlanks) == previous_.npos &&
           names_a_credential(previous_, word);
  }

  std::string previous_;
  std::string_view password_option_;
  bool has_joined_password_ = false;  // It takes -pPASSWORD.
  bool has_curl_ = false;
  bool has_user_ = false;
  bool is_setting_ = false;  // As in `aws configure set NAME VALUE`.
};

// Takes one word of a shell command off `text`, and returns it without its quotes.
std::string take_shell_word(std::string_view& text) {
  std::string word;
  for (char quote = 0; !text.empty(); text.remove_prefix(1)) {
    const char letter = text.front();
    if (quote == 0 &&
        (kBlanks.find(letter) != text.npos || kShellOperators.find(letter) != text.npos)) {
      break;
    }
    if (letter == '\\' && quote != '\'' && text.size() > 1) {
      text.remove_prefix(1);
      word += text.front();
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else {
      word += letter;
    }
  }
  return word;
}

std::string mask_word(const std::string& word, const OptionContext& context, int depth);

// What has no secret stays as it was written.
std::string mask_script(std::string_view text, int depth) {
  std::string masked;
  OptionContext context;
  while (!text.empty()) {
    if (text.starts_with("\\\n")) {
      masked += text.substr(0, 2);
      text.remove_prefix(2);
      continue;
    }
    const std::string_view before = text;
    const std::string word = take_shell_word(text);
    const std::string_view written = before.substr(0, before.size() - text.size());
    if (written.empty()) {
      if (kShellOperators.find(text.front()) != text.npos) context = {};
      masked += text.front();
      text.remove_prefix(1);
      continue;
    }
    const std::string safe = mask_word(word, context, depth);
    masked += safe == word ? std::string(written) : written == word ? safe : shell_quoted(safe);
    context.add(word);
  }
  return masked;
}

std::string mask_word(const std::string& word, const OptionContext& context, int depth) {
  constexpr int kMostNestedScripts = 8;
  const bool has_blanks = word.find_first_of(kBlanks) != word.npos;
  std::optional<std::size_t> secret = context.start_of_secret(word);
  if (!secret && !(has_blanks && context.expects_script())) secret = start_of_assigned_secret(word);
  if (secret) return word.substr(0, *secret).append(kMask);
  std::string masked = word;
  mask_shapes(masked);
  if (has_blanks && depth < kMostNestedScripts) masked = mask_script(masked, depth + 1);
  mask_fields(masked);
  return masked;
}

}  // namespace

Words mask_credentials(const Words& command) {
  Words masked;
  masked.reserve(command.size());
  OptionContext context;
  for (const std::string& word : command) {
    masked.push_back(mask_word(word, context, 0));
    context.add(word);
  }
  return masked;
}

}  // namespace cairn
