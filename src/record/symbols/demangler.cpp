#include "record/symbols/demangler.h"

#include <algorithm>
#include <csetjmp>
#include <cstring>

#define HAVE_DECL_BASENAME 1  // Or libiberty declares it again, unlike glibc.
#include <libiberty/demangle.h>

namespace cairn {
namespace {

constexpr std::string_view kModuleMark = "_MOD_";
// libiberty keeps about 80 bytes of stack for each byte of a C++ symbol.
constexpr std::size_t max_symbol_bytes = 16 << 10;
// Back references let a short symbol stand for a name of any length.
constexpr std::size_t max_demangled_bytes = 1 << 20;

struct DemangledText {
  std::string text;
  std::jmp_buf too_long;
};

void append_demangled(const char* part, std::size_t size, void* context) {
  auto& output = *static_cast<DemangledText*>(context);
  // libiberty has no other way to be stopped, and its callback forms hold no memory.
  if (output.text.size() + size > max_demangled_bytes) std::longjmp(output.too_long, 1);
  output.text.append(part, size);
}

bool try_demangler(decltype(&rust_demangle_callback) demangler, const char* symbol, int options,
                   DemangledText& output) {
  output.text.clear();
  if (setjmp(output.too_long) != 0) return false;
  return demangler(symbol, options, append_demangled, &output) != 0;
}

}  // namespace

bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

// gfortran writes both names in lower case.
bool is_fortran_symbol(std::string_view symbol) {
  const std::size_t mark = symbol.find(kModuleMark);
  return symbol.starts_with("__") && mark != std::string_view::npos && mark > 2 &&
         std::ranges::count_if(symbol,
                               [](char letter) { return letter >= 'A' && letter <= 'Z'; }) == 3;
}

std::string demangle(std::string_view symbol, NameDetail detail) {
  std::string mangled(symbol);
  if (is_fortran_symbol(symbol)) {
    return mangled.replace(symbol.find(kModuleMark), kModuleMark.size(), "::").substr(2);
  }
  if (!is_mangled(symbol) || symbol.size() > max_symbol_bytes) return mangled;
  const int options = DMGL_ANSI | (detail == NameDetail::signature ? DMGL_PARAMS : 0);
  DemangledText output;
  // Rust's legacy symbols are valid C++ ones, so it goes first. For C++, libiberty's own limit
  // would refuse every symbol of over 1,024 bytes, which templates often make.
  if (try_demangler(rust_demangle_callback, mangled.c_str(), options, output) ||
      try_demangler(cplus_demangle_v3_callback, mangled.c_str(), options | DMGL_NO_RECURSE_LIMIT,
                    output)) {
    return std::move(output.text);
  }
  return mangled;
}

std::string_view without_clone_suffix(std::string_view symbol) {
  static constexpr std::string_view kinds[] = {
      "cold",     "constprop", "isra",        "llvm",   "localalias",
      "lto_priv", "part",      "specialized", "__uniq",
  };
  constexpr std::size_t nowhere = std::string_view::npos;
  for (std::size_t dot = symbol.find('.', 1); dot != nowhere; dot = symbol.find('.', dot + 1)) {
    std::string_view word = symbol.substr(dot + 1);
    word = word.substr(0, word.find('.'));
    // Rust's legacy symbols spell :: as two dots.
    if (symbol[dot - 1] != '.' && std::ranges::count(kinds, word) != 0)
      return symbol.substr(0, dot);
  }
  return symbol;
}

}  // namespace cairn
