#include "launch/arguments/credential_names.h"

#include <cctype>
#include <string>
#include <vector>

#include "analysis/name_list.h"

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
      part, {"password", "passwords", "passwd", "passphrase", "passcode", "secret", "secrets",
             "token", "credential", "credentials", "authorization", "apikey", "accesskey",
             "secretkey", "privatekey", "authkey"});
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
  return std::ranges::any_of(parts, is_secret_word) ||
         (may_be_secret_word(parts.back()) && !is_ordinal);
}

}  // namespace cairn
