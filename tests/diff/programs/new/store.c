// ../old after a change with four costs, which are marked. Functions have moved, two are renamed,
// one is no longer inlined and the keys are copied by a helper, all of which cost nothing.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
  struct entry* next;
  char* key;
  char* value;
};

struct session {
  char* input;
  char* output;
};

void* volatile kept[4000];
struct entry* entries;
struct session sessions[500];

__attribute__((noinline)) void audit(void) {
  for (int request = 3000; request < 3600; request++) kept[request] = calloc(1, 2000);  // cause 2
}

__attribute__((noinline)) void open_session(struct session* session) {
  session->input = malloc(1024);   // cause 4
  session->output = malloc(2048);  // cause 3
}

static void* xmalloc(size_t size) {
  void* block = malloc(size);
  if (block == NULL) abort();
  return block;
}

static char* xstrdup(const char* text) { return strcpy(xmalloc(strlen(text) + 1), text); }

static void set_key(struct entry* entry, const char* key) { entry->key = xstrdup(key); }

__attribute__((noinline)) void insert(const char* key) {
  struct entry* entry = xmalloc(sizeof *entry);
  set_key(entry, key);

  entry->value = xmalloc(200);  // cause 1
  entry->next = entries;
  entries = entry;
}

// With optimization this is a tail call, and leaves no frame.
__attribute__((noinline)) char* make_page(size_t size) { return malloc(size); }

__attribute__((noinline)) void write_pages(void) {
  for (int page = 1800; page < 3000; page++) kept[page] = make_page(4096);
}

__attribute__((noinline)) void read_pages(void) {
  for (int page = 0; page < 1800; page++) kept[page] = make_page(4096);
}

int main(void) {
  read_pages();
  write_pages();
  for (int number = 0; number < 20000; number++) {
    char key[32];
    snprintf(key, sizeof key, "key-%d", number);
    insert(key);
  }
  for (int number = 0; number < 500; number++) open_session(&sessions[number]);
  audit();
  return 0;
}
