// One line serves two callers in turn, and an early block ends up under 1% of the heap.
#include <stdlib.h>

void* table(void) { return malloc(500000); }
void* make_buffer(size_t bytes) { return malloc(bytes); }
void load_config(void) { make_buffer(40000000); }
void handle_request(void) { make_buffer(1000000); }

int main(void) {
  table();
  load_config();
  for (int request = 0; request < 20; ++request) handle_request();
  return 0;
}
