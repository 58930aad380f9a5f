#include <gtest/gtest.h>

#include "analysis/function_name.h"
#include "analysis/known_code.h"
#include "analysis/quantity.h"
#include "analysis/stack_rewriting.h"

namespace cairn {
namespace {

TEST(FunctionName, LosesItsSignatureAndItsTemplateArguments) {
  struct Case {
    std::string_view whole, without_signature, shortest;
  };
  for (const Case& name : std::initializer_list<Case>{
           {"main", "main", "main"},
           {"dlopen@@GLIBC_2.34", "dlopen", "dlopen"},
           {"grow.part.0.cold", "grow", "grow"},
           {"net.partition", "net.partition", "net.partition"},
           {"main.(*Cache).Put", "main.(*Cache).Put", "main.(*Cache).Put"},
           {"f(int) [clone .cold]", "f", "f"},
           {"char* ns::mk<char>(int)", "ns::mk<char>", "ns::mk<>"},
           {"(anonymous namespace)::f(int)", "(anonymous namespace)::f", "f"},
           {"(below main)", "(below main)", "(below main)"},
           {"A::name[abi:cxx11]() const &", "A::name[abi:cxx11]", "A::name"},
           {"A::operator()(void (*)(int)) const", "A::operator()", "A::operator()"},
           {"A<B>::operator->()", "A<B>::operator->", "A<>::operator->"},
           {"A& operator<< <int>(A&, int)", "operator<< <int>", "operator<< <>"},
           {"A::operator<(A const&)", "A::operator<", "A::operator<"},
           {"A::operator char const*() const", "A::operator char const*",
            "A::operator char const*"},
           {"operator new[](unsigned long)", "operator new[]", "operator new[]"},
           {"cooperator<int>(int)", "cooperator<int>", "cooperator<>"},
           {"decltype (g(1)) f<int>(int)", "f<int>", "f<>"},
           {"f(int) const::{lambda(int)#1}::operator()(int) const",
            "f(int) const::{lambda(int)#1}::operator()", "f::{lambda}::operator()"},
           {"<app::Row<T> as core::clone::Clone>::clone",
            "<app::Row<T> as core::clone::Clone>::clone", "app::Row::clone"},
           {"app::run::{{closure}}", "app::run::{{closure}}", "app::run::{{closure}}"},
           {"std::__cxx11::list<int>::sort()", "std::__cxx11::list<int>::sort",
            "std::list<>::sort"},
           {"broken<(", "broken<(", "broken<>"},
       }) {
    EXPECT_EQ(without_signature(name.whole), name.without_signature);
    EXPECT_EQ(short_function_name(name.whole), name.shortest);
  }
}

TEST(FunctionName, OnlyTheStandardFormsAreAllocators) {
  for (const char* name :
       {"malloc", "__libc_calloc", "realloc@@GLIBC_2.2.5", "posix_memalign", "operator new",
        "operator new(unsigned long) [clone .cold]",
        "operator new[](unsigned long, std::align_val_t, std::nothrow_t const&)"}) {
    EXPECT_TRUE(is_allocator_function(name)) << name;
  }
  for (const char* name : {"", "xmalloc", "malloc_rows", "strdup", "A::operator new(unsigned long)",
                           "operator new(unsigned long, Arena&)"}) {
    EXPECT_FALSE(is_allocator_function(name)) << name;
  }
}

TEST(Quantity, ReadsWhatPeopleType) {
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("64kb"), 65536);
  EXPECT_EQ(parse_size("200M"), 200 << 20);
  EXPECT_EQ(parse_size("1.5 GiB"), 3 << 29);
  EXPECT_EQ(parse_duration("1.5s"), 1'500'000);
  EXPECT_EQ(parse_duration("200 ms"), 200'000);
  EXPECT_EQ(parse_instructions("2Ki"), 2048);
  for (const char* bad : {"", "MB", "-1", "nan", "inf", "1,5M", "10 apples", "99999999999T"}) {
    EXPECT_EQ(parse_size(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(parse_duration("15"), std::nullopt);
}

}  // namespace
}  // namespace cairn
