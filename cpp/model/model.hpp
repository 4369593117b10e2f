// What a model is, as plain data, and where each of its parameters lives.
//
// All parameters but the respondents' form one vector, `values`, in this order:
//
//   item rows          per item: position, slopes, then the family's own (intercepts first)
//   gamma
//   trait deviations   traits
//   partial corr.      traits x traits, row by row; the part below the diagonal is used
//   paths              traits x traits: effect of the column's trait on the row's
//   regression         traits x covariates; covariate 0 is the constant
//
// A respondent has `traits + dims` standard normal scores. Population turns them into features:
// position (times gamma), traits, products of traits.
#pragma once

#include <Eigen/Core>
#include <string>
#include <utility>
#include <vector>

namespace lsirm {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

inline constexpr int kMaxDims = 10, kMaxCategories = 100;

enum class Geometry { euclidean, manhattan, chebyshev, inner_product };

// What items must have in common to share a tile of the kernel.
struct Shape {
  std::string family = "binary", link = "logit";
  int categories = 2;      // 0 for a continuous item
  int reference = 0;       // the keyed category of a nominal item
  int own = 1;             // parameters of the family
  int intercepts = 1;      // how many of them shift with the predictor
  int slope_sets = 1;      // 0: all slopes are 1; more than 1 only for nominal items
  bool nominal = false;    // the family adds the traits itself, and the map opposes its intercepts
  std::vector<int> terms;  // traits, or products numbered on from the traits

  int slopes() const { return slope_sets * static_cast<int>(terms.size()); }
};

// The prior of a free parameter. It also decides the scale on which samplers move it.
enum class Prior {
  normal,       // mean, deviation
  above,        // normal, restricted to lie above the parameter in slot `base`
  below,        // normal, restricted to lie below it
  log_normal,   // mean and deviation of the logarithm
  deviation,    // the square is inverse gamma: shape, scale
  probability,  // beta: two shapes
  correlation,  // beta, stretched to (-1, 1): two shapes
  gamma,        // log_normal, mixed with Model::spike
};

struct Parameter {
  int slot;  // in `values`
  Prior prior;
  double first, second;
  int base = -1;  // listed before this parameter
};

struct Spike {
  double probability = 0, mean = -3, deviation = 1;
};

struct Model {
  Geometry geometry = Geometry::euclidean;
  int dims = 0, traits = 1, covariates = 1;
  double position_deviation = 1;  // of respondents on the map
  bool exploratory = false;       // traits may be rotated freely
  std::vector<std::pair<int, int>> products;
  std::vector<Shape> shapes;
  std::vector<int> item_shapes;
  std::vector<Parameter> parameters;  // the free ones, item by item, then the rest
  Vector fixed;                       // `values`, as far as they are not free
  Spike spike;

  // Filled by finish().
  std::vector<int> rows;             // first slot of each item, then the end of the rows
  std::vector<int> parameter_at;     // for each slot: index in `parameters`, or -1
  std::vector<int> first_parameter;  // of each item, then of the rest
  void finish();

  int items() const { return static_cast<int>(item_shapes.size()); }
  const Shape& shape(int item) const { return shapes[item_shapes[item]]; }
  int free() const { return static_cast<int>(parameters.size()); }
  bool is_free(int slot) const { return parameter_at[slot] >= 0; }
  int scores() const { return traits + dims; }
  int features() const { return scores() + static_cast<int>(products.size()); }

  int slopes(int item) const { return rows[item] + dims; }
  int own(int item) const { return slopes(item) + shape(item).slopes(); }
  int gamma() const { return rows.back(); }
  int deviation(int trait) const { return gamma() + 1 + trait; }
  int partial(int row, int column) const { return deviation(traits) + row * traits + column; }
  int path(int to, int from) const { return partial(traits, 0) + to * traits + from; }
  int regression(int trait, int covariate) const {
    return path(traits, 0) + trait * covariates + covariate;
  }
  int size() const { return regression(traits, 0); }
};

}  // namespace lsirm
