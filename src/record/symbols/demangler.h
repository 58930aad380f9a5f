#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

enum class NameDetail : std::uint8_t { signature, name_only };

// Whether this is a C++ or Rust symbol.
bool is_mangled(std::string_view symbol);
// Whether it has the form __module_MOD_procedure.
bool is_fortran_symbol(std::string_view symbol);

// The source name of a C++ or Rust symbol, without Rust's hash. Anything else comes back as it is.
std::string demangle(std::string_view symbol, NameDetail detail = NameDetail::signature);

// For the pieces and copies that optimizers make, such as f.cold or f.isra.0, the symbol of f.
std::string_view without_clone_suffix(std::string_view symbol);

}  // namespace cairn
