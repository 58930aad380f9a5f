// Build it twice, with -DSECOND for a second file. Both have a static function named `helper`.
// One line serves callers that differ only far out, and a small block lies under a long chain.
#include <stdlib.h>

#ifdef SECOND
#line 1 "second.c"
static void* helper(void) { return malloc(3000000); }
void* (*const second_helper)(void) = helper;
#else
extern void* (*const second_helper)(void);
static void* helper(void) { return malloc(5000000); }

void* make_buffer(size_t bytes) { return malloc(bytes); }
void* wrap(size_t bytes) { return make_buffer(bytes); }
void* for_images(void) { return wrap(2000000); }
void* for_fonts(void) { return wrap(1000000); }
void* descend(int levels) { return levels == 0 ? malloc(900000) : descend(levels - 1); }

int main(void) {
  helper();
  second_helper();
  for_images();
  for_fonts();
  descend(11);
  return 0;
}
#endif
