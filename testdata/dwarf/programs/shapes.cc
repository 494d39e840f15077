#include "shapes.h"

#include <stdexcept>

namespace shapes {

std::vector<Square> squares(long count) {
  if (count < 0) throw std::invalid_argument("a negative count");
  std::vector<Square> all;
  for (long side = 0; side < count; side++) all.push_back({side});
  return all;
}

long never_called(long count) { return total_area(squares(count)) + total_area(squares(-count)); }

}  // namespace shapes
