// Plays the scene that its argument names.
#include <cstring>

#include "scenes.h"

int main(int count, char** words) {
  for (const Scene* scene = Scene::first; count > 1 && scene != nullptr; scene = scene->next) {
    if (std::strcmp(scene->name, words[1]) != 0) continue;
    scene->play();
    std::puts("played");
    return 0;
  }
  return 2;
}
