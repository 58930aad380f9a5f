// Code that invites a wrong answer. See known.cpp for the marks.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN: nothing is freed, and types are punned, on purpose.
#define OUT_OF_LINE __attribute__((noinline))
#define IN_LINE static inline __attribute__((always_inline))

const void* volatile sink;
OUT_OF_LINE void keep(const void* pointer) { sink = pointer; }

struct link {
  struct link *next, *previous;
};
struct task {
  struct link link;
  long priority, deadline;
};
struct account {
  long id;
  double balance;
  char owner[16];
};
struct person {
  char name[24];
  long age;
};
struct vertex {
  double x, y;
};
struct edge {
  struct vertex from, to;
};
struct mesh {
  struct vertex origin;
  long cells[30];
};
struct cat {
  long lives, naps;
};
struct dog {
  long bones, walks;
};
union pet {
  struct cat cat;
  struct dog dog;
  char tag[40];
};
struct owner {
  int has_dog;
  union {
    struct cat* cat;
    struct dog* dog;
  };
};
struct polygon {
  size_t count, room;
  struct vertex corners[];
};
struct flagged {
  long value;
  char flag[1];
};
struct sized {
  size_t count, room;
};
struct object {
  long kind;
  struct object* older;
};
struct number {
  struct object object;
  double value;
};
struct pair {
  struct object object;
  struct object *head, *tail;
};

IN_LINE void init_link(struct link* link) { link->next = link->previous = link; }
IN_LINE void init_vertex(struct vertex* vertex) { vertex->x = vertex->y = 1; }
IN_LINE void set_id(long* id) { *id = 7; }
IN_LINE void set_name(char* name) { name[0] = 'a'; }
OUT_OF_LINE void clear_vertex(struct vertex* vertex) { vertex->x = vertex->y = 0; }

OUT_OF_LINE void first_members(size_t count) {
  void* task = malloc(sizeof(struct task));                       // may be: task
  init_link(task), keep(task);
  void* account = malloc(sizeof(struct account));                 // may be: account
  set_id(account), keep(account);
  void* accounts = malloc(count * sizeof(struct account));        // may be: account[]
  set_id(accounts), keep(accounts);
  void* person = malloc(sizeof(struct person));                   // may be: person
  set_name(person), keep(person);
  void* edges = malloc(count * sizeof(struct edge));              // may be: edge[]
  init_vertex(edges), keep(edges);
  void* mesh = malloc(sizeof(struct mesh));                       // may be: mesh
  init_vertex(mesh), keep(mesh);
  void* other_mesh = malloc(sizeof(struct mesh));                 // may be: mesh
  clear_vertex(other_mesh), keep(other_mesh);
  struct edge* edge = malloc(sizeof *edge);                       // is: edge
  init_vertex(&edge->from), keep(edge);
  struct account* named = malloc(sizeof *named);                  // is: account
  long* id = &named->id;
  keep(id);
  struct vertex* origin = malloc(sizeof(struct mesh));            // may be: mesh
  keep(origin);
}

OUT_OF_LINE void adopt(struct owner* owner) {
  if (owner->has_dog) {
    owner->dog = malloc(sizeof(struct dog));                      // may be: dog
  } else {
    owner->cat = malloc(sizeof(struct cat));                      // may be: cat
  }
}

OUT_OF_LINE void* either_pet(int is_dog) {
  if (is_dog) {
    struct dog* dog = calloc(1, sizeof *dog);
    keep(dog);
    return dog;
  }
  struct cat* cat = calloc(1, sizeof *cat);
  keep(cat);
  return cat;
}

OUT_OF_LINE void unions(size_t count) {
  union pet* pet = malloc(sizeof *pet);                           // is: pet
  struct cat* cat = &pet->cat;
  keep(cat);
  struct dog* roomy = malloc(sizeof(union pet));                  // may be: pet
  keep(roomy);
  for (size_t index = 0; index < count; ++index) {
    struct owner owner = {index % 2};
    adopt(&owner), keep(&owner);
  }
  keep(either_pet(count > 0));                                    // may be: dog
  keep(either_pet(count == 0));                                   // may be: cat
}

OUT_OF_LINE void tails(size_t count) {
  struct polygon* polygon = malloc(sizeof *polygon + count * sizeof(struct vertex));  // is: polygon
  init_vertex(polygon->corners), keep(polygon);
  struct flagged* flags = malloc(count * sizeof *flags);                // is: flagged[]
  keep(flags);
  struct sized* list = malloc(sizeof *list + count * sizeof(struct vertex));  // may be: sized
  keep(list + 1);
  struct sized* seven = malloc(sizeof *seven + 7 * sizeof(struct vertex));    // may be: sized
  keep(seven);
  struct vertex* ring = malloc(64 * sizeof *ring);                      // may be: vertex[]
  for (int index = 0; index < 64; ++index) ring[index].x = index;
  keep(ring);
  struct sized* filled = malloc(sizeof *filled + 63 * sizeof(struct vertex));  // may be: sized
  for (int index = 0; index < 63; ++index) ((struct vertex*)(filled + 1))[index].x = index;
  keep(filled);
  struct sized* zeroed = calloc(1, sizeof *zeroed + 16 * count);        // may be: sized
  keep(zeroed);
  size_t* prefixed = malloc(sizeof(size_t) + count * sizeof(struct vertex));  // may be:
  *prefixed = count, keep(prefixed + 1);
  double** rows = malloc(count * sizeof *rows + count * count * sizeof(double));  // may be:
  rows[0] = (double*)(rows + count), keep(rows);
}

OUT_OF_LINE void* checked(size_t size) {
  void* block = malloc(size);
  if (block == NULL) exit(1);
  return block;
}
OUT_OF_LINE void* checked_array(size_t count, size_t size) { return checked(count * size); }
OUT_OF_LINE void* resized(void* block, size_t size) { return realloc(block, size); }
OUT_OF_LINE char* untyped_bytes(size_t size) {
  char* bytes = malloc(size);
  if (bytes == NULL) exit(1);
  return bytes;
}
OUT_OF_LINE void* cleared(size_t size) {
  unsigned char* bytes = checked(size);
  for (volatile size_t index = 0; index < size; ++index) bytes[index] = 0;
  return bytes;
}
OUT_OF_LINE void fill_in(void** out, size_t size) { *out = malloc(size); }
OUT_OF_LINE void* copy_of(const void* from, size_t size) { return memcpy(checked(size), from, size); }
OUT_OF_LINE struct object* new_object(size_t size) {
  static struct object* newest;
  struct object* object = checked(size);
  object->older = newest;
  return newest = object;
}
// What it returns is not what it allocates.
OUT_OF_LINE struct dog* dog_with_log(struct dog* dog) {
  keep(malloc(sizeof(struct cat)));                                     // may be: cat
  return dog;
}
IN_LINE void* bump(size_t size) {
  static uintptr_t next, end;
  if (end - next < size) {
    next = (uintptr_t)malloc(4096);                                     // may be:
    end = next + 4096;
  }
  next += size;
  return (void*)(next - size);
}
IN_LINE void* at_least_a_page(size_t size) {
  static void* rest;
  void* block = malloc(size < 4096 ? 4096 : size);                      // may be:
  rest = (char*)block + size, keep(&rest);
  return block;
}

OUT_OF_LINE void wrappers(size_t count) {
  struct cat* cat = checked(sizeof *cat);                               // is: cat
  struct dog* dog = checked(sizeof *dog);                               // is: dog
  struct edge* edges = checked_array(count, sizeof *edges);             // may be: edge[]
  keep(cat), keep(dog), keep(edges);
  edges = resized(edges, 3 * count * sizeof *edges);                    // may be: edge[]
  keep(edges);
  keep(untyped_bytes(sizeof(struct task)));                             // may be: task
  keep(untyped_bytes(sizeof(struct mesh)));                             // may be: mesh
  keep(cleared(sizeof(struct task)));                                   // may be: task
  struct task* task = cleared(sizeof *task);                            // is: task
  keep(task);
  struct person* person;
  fill_in((void**)&person, sizeof *person);                             // may be: person
  struct dog* twin = copy_of(cat, sizeof *twin);                        // is: dog
  keep(twin);
  struct number* number = (struct number*)new_object(sizeof *number);   // is: number
  struct pair* pair = (struct pair*)new_object(sizeof *pair);           // is: pair
  keep(number), keep(pair);
  struct dog* same = dog_with_log(dog);
  keep(same);
  struct vertex* bumped = bump(sizeof *bumped);
  init_vertex(bumped), keep(bumped);
  struct vertex* paged = at_least_a_page(sizeof *paged);
  keep(paged);
  struct edge* aligned;
  if (posix_memalign((void**)&aligned, 64, sizeof *aligned) == 0) keep(aligned);  // is: edge
  struct mesh* mesh = aligned_alloc(64, sizeof *mesh);                  // is: mesh
  keep(mesh);
}

OUT_OF_LINE void reuse(size_t count) {
  struct cat* cat = malloc(sizeof *cat);                                // may be: cat
  keep(cat);
  struct edge* edge = realloc(cat, sizeof *edge);                       // is: edge
  keep(edge);
  char* scratch = malloc(count * 64);                                   // may be: char[]
  struct sized* first = (struct sized*)scratch;
  first->count = count, keep(scratch);
  char* page = malloc(4096);                                            // may be: char[]
  struct sized* header = (struct sized*)page;
  header->count = count, keep(page);
  struct {
    int unnamed;
  }* nameless = malloc((count - 9) * sizeof *nameless);                 // may be:
  keep(nameless);
}

// Identical code, which a compiler or a linker may fold.
#define MAKER(linkage, name, type)                     \
  OUT_OF_LINE linkage struct type* name(void) {        \
    struct type* made = malloc(sizeof(struct type));   \
    keep(made);                                        \
    return made;                                       \
  }
MAKER(static, own_cat, cat)
MAKER(static, own_dog, dog)
MAKER(extern, any_cat, cat)
MAKER(extern, any_dog, dog)
OUT_OF_LINE static void lose_task(void) {
  struct task* task = calloc(1, sizeof *task);
  keep(task), keep(NULL);
}
OUT_OF_LINE static void lose_edge(void) {
  struct edge* edge = calloc(1, sizeof *edge);
  keep(edge), keep(NULL);
}
OUT_OF_LINE struct dog* jump_for_dog(void) { return any_dog(); }

OUT_OF_LINE void folding(void) {
  keep(own_cat());                                                      // may be: cat
  keep(own_dog());                                                      // may be: dog
  keep(any_cat());                                                      // may be: cat
  keep(any_dog());                                                      // may be: dog
  lose_task();                                                          // may be: task
  lose_edge();                                                          // may be: edge
  keep(jump_for_dog());                                                 // may be: dog
  keep(NULL);
}

int main(int argc, char** argv) {
  keep(argv);
  first_members(argc + 9);
  unions(argc + 9);
  tails(argc + 9);
  wrappers(argc + 9);
  reuse(argc + 9);
  folding();
}
// NOLINTEND
