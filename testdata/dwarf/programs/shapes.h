#include <numeric>
#include <vector>

namespace shapes {

struct Square {
  long side;
  long area() const { return side * side; }
};

template <typename Shape>
inline long total_area(const std::vector<Shape> &all) {
  return std::accumulate(all.begin(), all.end(), 0L,
                         [](long sum, const Shape &one) { return sum + one.area(); });
}

std::vector<Square> squares(long count);

}  // namespace shapes
