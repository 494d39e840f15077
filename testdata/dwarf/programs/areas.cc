#include "shapes.h"

int main(int count, char **) {
  struct Local {
    __attribute__((noinline)) static long twice(long n) { return 2 * n; }
  };
  auto all = shapes::squares(count);
  all.push_back({Local::twice(count)});
  return shapes::total_area(all) == 0;
}
