#include "model/model.hpp"

#include <stdexcept>

namespace lsirm {
namespace {

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace

void Model::finish() {
  require(dims >= 0 && dims <= kMaxDims && traits >= 1 && covariates >= 1, "impossible sizes");
  for (const Shape& shape : shapes) {
    require(shape.categories <= kMaxCategories, "too many categories");
    for (int term : shape.terms) require(term >= 0 && term < features() - dims, "unknown term");
  }
  rows.assign(1, 0);
  for (int item = 0; item < items(); ++item) {
    const Shape& item_shape = shapes.at(item_shapes[item]);
    rows.push_back(rows.back() + dims + item_shape.slopes() + item_shape.own);
  }
  require(fixed.size() == size(), "`fixed` needs one value for every slot");

  parameter_at.assign(size(), -1);
  for (int index = 0; index < free(); ++index) parameter_at.at(parameters[index].slot) = index;
  first_parameter.assign(1, 0);
  for (int item = 0, index = 0; item < items(); ++item) {
    for (; index < free() && parameters[index].slot < rows[item + 1]; ++index)
      require(parameters[index].slot >= rows[item], "parameters must be listed item by item");
    first_parameter.push_back(index);
  }
}

}  // namespace lsirm
