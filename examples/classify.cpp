// Classifies a photo with an ImageNet model that takes [1, 3, 224, 224]: classify_cpp MODEL PHOTO
#include <treadle/treadle.h>

#include <algorithm>
#include <iostream>
#include <memory>

#define STB_IMAGE_IMPLEMENTATION
#include <stb/stb_image.h>

constexpr int kSide = 224;
constexpr float kMean[] = {0.485F, 0.456F, 0.406F};
constexpr float kDeviation[] = {0.229F, 0.224F, 0.225F};

treadle::Tensor read_photo(const char* path) {
  int width = 0, height = 0;
  const std::unique_ptr<stbi_uc[], void (*)(void*)> pixels(
      stbi_load(path, &width, &height, nullptr, 3), stbi_image_free);
  if (!pixels) throw std::runtime_error(std::string("cannot read the photo ") + path);

  treadle::Tensor image(treadle::DataType::float32, {1, 3, kSide, kSide});
  auto value = image.values<float>().begin();
  for (int channel = 0; channel < 3; ++channel) {
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) {
        const int nearest = y * height / kSide * width + x * width / kSide;
        *value++ = (pixels[3 * nearest + channel] / 255.0F - kMean[channel]) / kDeviation[channel];
      }
    }
  }
  return image;
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify_cpp MODEL PHOTO");
  const treadle::Session session(treadle::Model::load(argv[1]));
  const auto outputs = session.run({{session.inputs().at(0).name, read_photo(argv[2])}});

  const auto scores = outputs.at(0).values<float>();
  const auto best = std::ranges::max_element(scores);
  std::cout << "class " << best - scores.begin() << ", score " << *best << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
