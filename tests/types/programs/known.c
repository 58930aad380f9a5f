// See known.cpp.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN: nothing is freed, and types are punned, on purpose.
#define OUT_OF_LINE __attribute__((noinline))

OUT_OF_LINE void keep(const void* pointer) { __asm__ volatile("" : : "r"(pointer) : "memory"); }

struct node {
  struct node* next;
  long value;
};
typedef struct {
  double x, y, z;
} point;
struct text {
  size_t length;
  char bytes[];
};
struct header {
  long kind, length;
};
struct message {  // Twice as large as the header that it starts with.
  struct header header;
  long from, to;
};
struct apple {
  long pips, weight;
};
struct pear {
  double ripeness, weight;
};
struct table {
  size_t count;
  point* points;
  struct node** buckets;
  struct table* inner;
};

struct apple* last_apple;
static struct table global_table;

OUT_OF_LINE void* xmalloc(size_t size) {
  void* block = malloc(size);
  if (block == NULL) abort();
  return block;
}
OUT_OF_LINE void* xzalloc(size_t size) { return memset(xmalloc(size), 0, size); }
OUT_OF_LINE void* jump_to_malloc(size_t size) { return malloc(size); }
OUT_OF_LINE char* old_style_alloc(size_t size) {
  char* block = malloc(size);
  if (block == NULL) abort();
  return block;
}
OUT_OF_LINE void* counted_alloc(size_t size) {
  size_t* block = malloc(size + 2 * sizeof(size_t));
  block[0] = size;
  return block + 2;
}
OUT_OF_LINE void* arena_alloc(size_t size) {
  static char *next, *end;
  if (next == end) {
    next = malloc(4096);
    end = next + 4096;
  }
  next += size;
  return next - size;
}

OUT_OF_LINE void* make_fruit(int kind) {
  void* memory = malloc(16);
  if (kind == 0) {
    struct apple* apple = memory;
    apple->pips = 5;
    keep(apple);
  } else {
    struct pear* pear = memory;
    pear->ripeness = 0.5;
    keep(&pear->weight);
  }
  return memory;
}

// Identical code, which a compiler or a linker may fold.
OUT_OF_LINE static struct apple* make_apple(void) { return memset(xmalloc(16), 1, 16); }
OUT_OF_LINE static struct pear* make_pear(void) { return memset(xmalloc(16), 1, 16); }

OUT_OF_LINE void give_point(point** out) { *out = malloc(sizeof(point)); }
OUT_OF_LINE struct node* new_node(void) {
  struct node* node = malloc(sizeof(struct node));
  node->next = NULL;
  return node;
}

OUT_OF_LINE void members(struct table* table, size_t count) {
  table->points = malloc(count * sizeof(point));                       // is: point[]
  table->points = realloc(table->points, 2 * count * sizeof(point));   // is: point[]
  table->buckets = calloc(count, sizeof(struct node*));                // is: node*[]
  table->buckets[count - 1] = malloc(sizeof(struct node));             // is: node
  table->buckets[count / 2] = malloc(sizeof(struct node));             // may be: node
  table->inner = calloc(1, sizeof(struct table));                      // is: table
  table->inner->points = calloc(count, sizeof(point));                 // is: point[]
  global_table.points = malloc(100 * sizeof(point));                   // is: point[]
  last_apple = malloc(sizeof(struct apple));                           // is: apple
  keep(&global_table);
}

OUT_OF_LINE void variables(size_t count) {
  struct node* node = malloc(sizeof(struct node));               // is: node
  keep(node);
  int* numbers = malloc(count * sizeof(int));                    // is: int[]
  keep(numbers);
  uint64_t* words = calloc(count, sizeof *words);                // is: unsigned long[]
  keep(words);
  char* buffer = malloc(count + 1);                              // is: char[]
  keep(buffer);
  float(*matrix)[4] = malloc(count * sizeof *matrix);            // is: float[][4]
  keep(matrix);
  struct text* text = malloc(sizeof(struct text) + count);       // is: text
  keep(text);
  point* given;
  give_point(&given);                                            // is: point
  keep(new_node());                                              // is: node
  keep(strdup("some text"));                                     // is: char[]
  keep(fopen("/dev/null", "r"));                                 // may be: FILE
}

OUT_OF_LINE void wrappers(size_t count) {
  struct node* node = xmalloc(sizeof(struct node));              // is: node
  keep(node);
  struct pear* pear = xmalloc(sizeof(struct pear));              // is: pear
  keep(pear);
  point* points = xzalloc(count * sizeof(point));                // is: point[]
  keep(points);
  struct apple* apple = jump_to_malloc(sizeof(struct apple));    // is: apple
  keep(apple);
  point* one = (point*)old_style_alloc(sizeof(point));           // is: point
  keep(one);
  struct node* counted = counted_alloc(sizeof(struct node));     // may be: node
  keep(counted);
  int* pooled = arena_alloc(sizeof(int));                        // may be: char[]
  keep(pooled);
}

OUT_OF_LINE void traps(size_t count) {
  struct header* base = malloc(sizeof(struct message));          // may be: message
  keep(base);
  struct header* packet = malloc(sizeof(struct header) + 16 * count + count % 2);  // may be: header
  keep(packet);
  struct header* page = malloc(sizeof(struct header) + 4096);    // may be: header
  keep(page);
  keep(malloc(24));                                              // may be:
  for (size_t kind = 0; kind < count; ++kind) {
    keep(make_fruit(kind % 2));                                  // may be:
  }
  keep(make_apple());                                            // may be: apple
  keep(make_pear());                                             // may be: pear
}

int main(int argc, char** argv) {
  struct table table = {0};
  keep(argv);
  members(&table, argc + 9);
  variables(argc + 9);
  wrappers(argc + 9);
  traps(argc + 9);
}
// NOLINTEND
