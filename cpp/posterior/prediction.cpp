#include "posterior/prediction.hpp"

#include <cstring>

namespace lsirm {

void predict(const Model& model, const Vector& values, const float* respondents, std::size_t count,
             int categories, float* eta, float* probabilities) {
  const std::vector<float> rows = kernel_rows(model, values);
  const std::size_t blocks = (count + kLanes - 1) / kLanes, width = model.features();
  const auto gamma = static_cast<float>(values[model.gamma()]);
  std::vector<Lanes> features(blocks * width, 0.f), lanes(kMaxCategories + 1);
  for (std::size_t j = 0; j < count; ++j)
    for (int k = 0; k < model.scores(); ++k)
      features[j / kLanes * width + k][j % kLanes] = *respondents++ * (k < model.dims ? gamma : 1);
  for (std::size_t block = 0; block < blocks; ++block)
    multiply_traits(model, &features[block * width]);

  Kernel kernel(model, nullptr);
  for (int item = 0; item < model.items(); ++item) {
    std::fill(lanes.begin(), lanes.begin() + categories + 1, 0.f);
    for (std::size_t block = 0; block < blocks; ++block) {
      kernel.predict(item, rows.data(), &features[block * width], lanes[0],
                     categories ? &lanes[1] : nullptr);
      const std::size_t first = block * kLanes,
                        bytes = std::min<std::size_t>(kLanes, count - first) * sizeof(float);
      std::memcpy(eta + item * count + first, &lanes[0], bytes);
      for (int c = 0; c < categories; ++c)
        std::memcpy(probabilities + (std::size_t(item) * categories + c) * count + first,
                    &lanes[c + 1], bytes);
    }
  }
}

}  // namespace lsirm
