// ../old after a change with two costs, which are marked, and a saving between them: no traces are
// kept. The class has moved to a header and a namespace, it and its methods are renamed, two lines
// are split and a lambda has become a function, all of which cost nothing.
#include <algorithm>
#include <cstdio>

#include "switch.h"

using Table = std::vector<int>;

static void fill_table(Table& table) { table.resize(2048); }

int main() {
  static net::Switch router;
  std::vector<Table> tables(900);
  std::for_each(tables.begin(), tables.end(), fill_table);
  for (unsigned prefix = 0; prefix < 56000; prefix++) router.add_route(prefix);
  for (int packet = 0; packet < 20000; packet++) router.accept();
  for (int peer = 0; peer < 30000; peer++) router.note_peer(peer);
  std::printf("%zu\n", router.size() + tables.size());
}
