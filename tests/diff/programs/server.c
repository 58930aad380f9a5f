// Keeps more for each line that it reads, and answers with its pid. Its peak is at the start.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void* volatile kept;

int main(void) {
  kept = malloc(50 << 20);
  free(kept);
  while (getchar() != EOF) {
    for (int request = 0; request < 1000; request++) kept = malloc(300);  // cause 1
    printf("%d\n", getpid());
    fflush(stdout);
  }
  return 0;
}
