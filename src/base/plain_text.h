#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cairn {

// Users' text made harmless for a terminal: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

// The same for whole lines, which keep their ends and their tabs.
std::string printable_lines(std::string_view text);

// One word for a shell, which is also printable.
std::string shell_quoted(std::string_view word);

// The columns that printable text takes.
std::size_t columns_of(std::string_view text);

// Printable text cut to fit, with an ellipsis in place of its end or of its start.
std::string keep_start(std::string_view text, std::size_t columns);
std::string keep_end(std::string_view text, std::size_t columns);

}  // namespace cairn
