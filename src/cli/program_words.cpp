#include "cli/program_words.h"

#include <string_view>

namespace cairn::cli {
namespace {

constexpr const char* kProgramOperand = "PROGRAM";

}  // namespace

void add_program_operand(CLI::App& command) {
  command.add_option(kProgramOperand, "The program, and then its arguments")->expected(0, -1);
}

std::size_t count_own_words(const CLI::App& app, std::span<char* const> argv) {
  const auto commands = app.get_subcommands([&](const CLI::App* command) {
    return argv.size() > 1 && command->check_name(argv[1]) &&
           command->get_option_no_throw(kProgramOperand) != nullptr;
  });
  if (commands.empty()) return argv.size();
  for (std::size_t index = 2; index < argv.size(); ++index) {
    const std::string_view word = argv[index];
    if (word == "--") return index + 1;
    if (!word.starts_with('-')) return index;
    const CLI::Option* option = commands.front()->get_option_no_throw(std::string(word));
    if (option != nullptr && option->get_items_expected_min() > 0) ++index;
  }
  return argv.size();
}

}  // namespace cairn::cli
