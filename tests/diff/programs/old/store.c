// A key-value store before a change that costs memory; ../new holds it afterwards.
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

static void* xmalloc(size_t size) {
  void* block = malloc(size);
  if (block == NULL) abort();
  return block;
}

static char* xstrdup(const char* text) { return strcpy(xmalloc(strlen(text) + 1), text); }

// With optimization this is a tail call, and leaves no frame.
__attribute__((noinline)) char* make_page(size_t size) { return malloc(size); }

__attribute__((noinline)) void read_pages(void) {
  for (int page = 0; page < 1800; page++) kept[page] = make_page(4096);
}

__attribute__((noinline)) void write_pages(void) {
  for (int page = 1800; page < 3000; page++) kept[page] = make_page(4096);
}

__attribute__((noinline)) void put(const char* key) {
  struct entry* entry = xmalloc(sizeof *entry);
  entry->key = xstrdup(key);
  entry->value = xmalloc(100);
  entry->next = entries;
  entries = entry;
}

static void open_session(struct session* session) {
  session->input = malloc(512);
  session->output = malloc(1024);
}

__attribute__((noinline)) void log_requests(void) {
  for (int request = 3000; request < 3100; request++) kept[request] = calloc(1, 2000);
}

int main(void) {
  read_pages();
  write_pages();
  for (int number = 0; number < 20000; number++) {
    char key[32];
    snprintf(key, sizeof key, "key-%d", number);
    put(key);
  }
  for (int number = 0; number < 500; number++) open_session(&sessions[number]);
  log_requests();
  return 0;
}
