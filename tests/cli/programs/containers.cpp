// Each line that ends in "blamed" holds less at the peak than the one before.
#include <cstring>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Table {
  char cells[300'000];
};

int main(int count, char** arguments) {
  std::ios::sync_with_stdio(false);
  std::vector<long> numbers;
  for (int n = 0; n < 400'000; ++n) numbers.push_back(n);  // blamed
  const std::string text(2'000'000 + count, 'x');          // blamed
  std::map<int, int> index;
  for (int n = 0; n < 25'000; ++n) index[n] = n;        // blamed
  char* const copy = strdup(text.c_str() + 1'500'000);  // blamed
  const auto table = std::make_shared<Table>();         // blamed
  std::cout << numbers.data() << copy[count] << table.get() << arguments << '\n';
  free(copy);
}
