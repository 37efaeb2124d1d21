// Makes a model in code: it finds the vertical edges of a picture with Sobel's filter.
#include <treadle/treadle.h>

#include <array>
#include <iostream>

using treadle::DataType;
using treadle::Tensor;

treadle::Model edge_finder() {
  std::array<float, 9> sobel = {-1, 0, 1, -2, 0, 2, -1, 0, 1};

  treadle::Builder b;
  const auto picture = b.input("picture", DataType::float32, {1, -1, -1, 1});  // Of any size.
  const auto filter = b.constant(Tensor::view(DataType::float32, {1, 3, 3, 1}, sobel.data()));
  b.output("edges", b.abs(b.convolution(picture, filter)));
  return b.finish();
}

int main() try {
  // Three rows with a bright stripe in the fourth and fifth columns.
  Tensor picture(DataType::float32, {1, 3, 9, 1});
  for (int row = 0; row < 3; ++row) {
    for (const int column : {3, 4}) picture.values<float>()[9 * row + column] = 1;
  }

  const treadle::Session session(edge_finder());
  const treadle::NamedTensors outputs = session.run({{"picture", picture}});
  for (const float strength : outputs.at("edges").values<float>()) std::cout << strength << ' ';
  std::cout << '\n';
} catch (const treadle::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
