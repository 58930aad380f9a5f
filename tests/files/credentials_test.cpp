#include "record/session/arguments/credentials.h"

#include <gmock/gmock.h>

#include <random>

namespace cairn::test {
namespace {

using Words = std::vector<std::string>;

// SECRET stands for the value that must go.
const std::vector<Words> kCommandsWithSecrets = {
    {"app", "--password=SECRET", "in.txt"},
    {"app", "--token", "SECRET", "in.txt"},
    {"app", "--api-key", "SECRET"},
    {"app", "--clientSecret=SECRET"},
    {"java", "-Ddb.password=SECRET", "-Dtoken=SECRET", "Main"},
    {"keytool", "-storepass", "SECRET"},
    {"env", "PGPASSWORD=SECRET", "AWS_SECRET_ACCESS_KEY=SECRET", "DB_PASS=SECRET", "KEY=SECRET",
     "app"},
    {"docker", "run", "--env=GITHUB_TOKEN=SECRET", "-e", "MYSQL_PWD=SECRET", "image"},
    {"nice", "/usr/bin/mysql", "-uroot", "-pSECRET", "shop"},
    {"sshpass", "-p", "SECRET", "ssh", "host"},
    {"docker", "login", "-p", "SECRET"},
    {"app", "-u", "admin", "-p", "SECRET"},
    {"redis-cli", "-a", "SECRET", "ping"},
    {"curl", "-u", "me:SECRET", "--user=me:SECRET", "-ume:SECRET"},
    {"curl", "-H", "Authorization: SECRET", "-H", "X-Api-Key: SECRET", "-HCookie:SECRET"},
    {"curl", "-sSu", "me:SECRET", "jdbc:oracle:thin:scott/SECRET@db",
     "<password>SECRET</password>"},
    {"aws", "configure", "set", "aws_secret_access_key", "SECRET"},
    {"app", "postgres://me:SECRET@db:5432/shop", "--url=redis://:SECRET@cache"},
    {"app", "me:SECRET@tcp(db)/shop"},
    {"app", "https://example.org/a?page=2&access_token=SECRET&n=1"},
    {"app", "Server=db;Password=SECRET;Port=1"},
    {"app", R"({"user":"me","password":"SECRET"})"},
    {"openssl", "rsa", "-passin", "pass:SECRET"},
    {"sh", "-c", "TOKEN=SECRET ./app --password SECRET && mysql -pSECRET | wc -l"},
    {"sh", "-c", "./app --token \\\n  SECRET in.txt"},
};

Words with_secret(Words words, const std::string& secret) {
  for (std::string& word : words) {
    for (std::size_t at = 0; (at = word.find("SECRET", at)) != word.npos; ++at) {
      if (at == 0 || word[at - 1] != '_') word.replace(at, 6, secret);
    }
  }
  return words;
}

TEST(Credentials, AreMaskedAndNothingElseChanges) {
  for (const Words& command : kCommandsWithSecrets) {
    EXPECT_EQ(mask_credentials(with_secret(command, "hunter2")), with_secret(command, "***"));
  }
}

TEST(Credentials, GoWholeWhateverTheyContain) {
  EXPECT_EQ(mask_credentials({"curl", "-b", "id=1", R"({"password":"a\"b"})"}),
            (Words{"curl", "-b", "***", R"({"password":"***"})"}));
  const std::vector<Words> commands = {
      {"app", "--password=zzz zzz;zzz&zzz'zzz"},
      {"app", "--password", "-zzz zzz"},
      {"app", "--password", "/zzz"},
      {"app", "https://host/?token=/zzz", "--set=a=b,db.password=/zzz", "db://me:a@b/zzz@host"},
      {"app", "Server=db;Password=a&zzz;User=me", "Server=db;Password=my zzz;"},
      {"app", "--api-keys=zzz", "--masterkey=zzz", "SSHKEY=zzz", "--access-tokens", "zzz", "--psk",
       "zzz"},
      {"app", "https://me:zzz@zzz@host/", "https://me:zzz/zzz@host/"},
      {"curl", "-H", "Authorization: Basic zzz=="},
      {"sh", "-c", R"(app --password 'zzz zzz' --token="zzz;zzz" --secret=zzz\ zzz)"},
      {"sh", "-c", "API_KEY='zzz zzz';app"},
      {"sh", "-c", "app;TOKEN=zzz,zzz;app"},
      {"sh", "-c", R"(curl -H "Authorization: Bearer zzz" -d '{"token": "zzz zzz"}')"},
      {"bash", "-ec", R"(ssh host "sh -c 'app --token zzz'")"},
      {"python3", "-c", R"(connect(user="me", password = "zzz"))"},
      {"psql", "-c", "ALTER ROLE me PASSWORD 'zzz zzz'"},
      {"app", "ghp_" + std::string(36, 'z'), "--id=sk-" + std::string(40, 'z')},
      {"app", "eyJ" + std::string(20, 'z') + ".zzzzzzzzzz.zzz"},
      {"git", "clone", "https://" + std::string(40, 'z') + "@example.org/a.git"},
      {"app", "-----BEGIN PRIVATE KEY-----\nzzz\nzzz\n-----END PRIVATE KEY-----"},
  };
  for (const Words& command : commands) {
    EXPECT_THAT(mask_credentials(command), testing::Each(testing::Not(testing::HasSubstr("zzz"))));
  }
}

TEST(Credentials, OrdinaryArgumentsStay) {
  const std::vector<Words> commands = {
      {"mkdir", "-p", "out"},
      {"ssh", "-p", "22", "me@host"},
      {"docker", "run", "-u", "1000:1000", "-p", "80:8080", "image:tag"},
      {"mysql", "-u", "root", "-p", "shop"},
      {"psql", "--no-password", "shop", "--password", "--host=db"},
      {"app", "--password-file=pw.txt", "--max-tokens=500", "--tokenizer=bpe", "--keys=1000"},
      {"sort", "--key=2", "-k", "3", "password.txt", "next.txt"},
      {"env", "MODE=fast", "MONKEY=1234", "app", "--author=me", "--bypass", "cache"},
      {"curl", "http://localhost:8080/a/@me?page=2", "-H", "Accept: text/html"},
      {"c++", "-DNAME=lexer::token::kind", "-c", "token.cpp", "-o", "task-runner-for-long-names.o"},
      {"sh", "-c", R"(for i in 1 2; do ./app "$i" 'a  b' | wc; done)"},
      {"app", "", "'", "\\", "=", ":", "-"},
  };
  for (const Words& command : commands) EXPECT_EQ(mask_credentials(command), command);
}

TEST(Credentials, AreFoundAmongAnyOtherText) {
  const Words pieces = {"'", "\"", "\\", " ", "=",  ":", "@",     "://",
                        "-", "-c", "-p", ";", "\n", "a", "token", "\xff"};
  std::mt19937 random(7);
  for (int round = 0; round < 500; ++round) {
    Words command(4);
    for (std::string& word : command) {
      for (auto count = random() % 12; count > 0; --count) word += pieces[random() % pieces.size()];
    }
    command.insert(command.end(), {"--password", "hunter2"});
    const Words masked = mask_credentials(command);
    ASSERT_EQ(masked.size(), command.size());
    ASSERT_EQ(masked.back(), "***") << testing::PrintToString(command);
  }
}

}  // namespace
}  // namespace cairn::test
