// One helper serves a list that is lost and a cache that is kept. Small blocks pin freed pages.
// With an argument it is killed, so that no scan can be made at its exit.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct Node {
  struct Node* next;
  char payload[992];
};

struct Node* g_cache;
void* g_tags[500];
static void* g_buffers[500];

static struct Node* push(struct Node* next) {
  struct Node* node = calloc(1, sizeof *node);
  node->next = next;
  return node;
}

static void lose_list(void) {
  struct Node* list = NULL;
  for (int count = 0; count < 800; ++count) list = push(list);
}

static void fill_cache(void) {
  for (int count = 0; count < 2400; ++count) g_cache = push(g_cache);
}

static void pin_pages(void) {
  for (int index = 0; index < 500; ++index) {
    g_buffers[index] = memset(malloc(20000), 1, 20000);
    g_tags[index] = malloc(24);
  }
  for (int index = 0; index < 500; ++index) free(g_buffers[index]);
}

int main(int argc, char** argv) {
  (void)argv;
  lose_list();
  fill_cache();
  pin_pages();
  if (argc > 1) raise(SIGKILL);
  return 0;
}
