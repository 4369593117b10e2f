#include "bindings/arrays.hpp"
#include "posterior/prediction.hpp"

namespace lsirm {
namespace {

// Python's enumerations of geometries and priors list their members in the core's order.
Model to_model(const py::object& source) {
  const auto get = [](const py::handle& from, const char* name, auto& target) {
    target = from.attr(name).cast<std::decay_t<decltype(target)>>();
  };
  Model model;
  model.geometry = static_cast<Geometry>(source.attr("geometry").cast<int>());
  get(source, "dims", model.dims), get(source, "traits", model.traits);
  get(source, "covariates", model.covariates), get(source, "exploratory", model.exploratory);
  get(source, "position_deviation", model.position_deviation);
  get(source, "products", model.products), get(source, "item_shapes", model.item_shapes);
  for (const py::handle entry : source.attr("shapes")) {
    Shape& shape = model.shapes.emplace_back();
    get(entry, "family", shape.family), get(entry, "link", shape.link);
    get(entry, "categories", shape.categories), get(entry, "reference", shape.reference);
    get(entry, "own", shape.own), get(entry, "intercepts", shape.intercepts);
    get(entry, "slope_sets", shape.slope_sets), get(entry, "nominal", shape.nominal);
    get(entry, "terms", shape.terms);
  }
  const auto fixed = source.attr("fixed").cast<Array<double>>();
  model.fixed = to_vector(fixed, fixed.size());
  const auto table = source.attr("parameters").cast<Array<double>>();
  for (const double* row = table.data(); row < table.data() + table.size(); row += 5)
    model.parameters.push_back({static_cast<int>(row[0]),
                                static_cast<Prior>(static_cast<int>(row[1])), row[2], row[3],
                                static_cast<int>(row[4])});
  const auto spike = source.attr("spike").cast<std::array<double, 3>>();
  model.spike = {spike[0], spike[1], spike[2]};
  model.finish();
  return model;
}

std::shared_ptr<Problem> make_problem(const Model& model, const Array<float>& values,
                                      const std::optional<Array<std::int64_t>>& row_starts,
                                      const std::optional<Array<std::int32_t>>& columns,
                                      const Array<std::int32_t>& items,
                                      const Array<float>& covariates) {
  const py::ssize_t respondents = covariates.shape(0);
  require_size(covariates.size(), respondents * (model.covariates - 1));
  Answers answers{static_cast<int>(respondents), static_cast<int>(items.size()), values.data()};
  answers.items = items.data();
  answers.covariates = covariates.data();
  if (row_starts) {
    require_size(row_starts->size(), respondents + 1);
    require_size(values.size(), row_starts->at(respondents));
    require_size(columns.value().size(), values.size());
    answers.row_starts = row_starts->data(), answers.columns = columns->data();
  } else {
    require_size(values.size(), respondents * items.size());
  }
  py::gil_scoped_release release;
  return std::make_shared<Problem>(model, answers);
}

// The log posterior at an unconstrained point, with respondents x scores, and both gradients.
py::tuple log_density(const Problem& problem, const Array<double>& at, const Array<float>& table,
                      bool rough) {
  const Vector point = to_vector(at, problem.model.free());
  const Layout& layout = problem.layout;
  const std::size_t width = problem.model.scores();
  require_size(table.size(), layout.respondents * width);
  Array<double> by_table({py::ssize_t{layout.respondents}, py::ssize_t(width)});
  double* target = by_table.mutable_data();
  double log_likelihood, log_prior;
  Vector gradient;
  {
    py::gil_scoped_release release;
    Scores scores(problem.score_count(), 0.f), by_score = scores;
    const auto for_each_cell = [&](const auto& visit) {
      for (int place = 0; place < layout.respondents; ++place)
        for (std::size_t k = 0; k < width; ++k)
          visit(place / kLanes * width + k, place % kLanes, layout.order[place] * width + k);
    };
    for_each_cell(
        [&](auto index, int lane, auto cell) { scores[index][lane] = table.data()[cell]; });
    const Team alone;
    Likelihood likelihood(problem, alone);
    const Vector values = problem.plain.values(point);
    log_likelihood = likelihood.value(values, scores);
    log_prior = problem.plain.log_prior(point, values);
    const auto receive = [&](std::size_t first, std::size_t end, const Lanes* part) {
      std::copy_n(part, end - first, &by_score[first]);
    };
    gradient = problem.plain.pull_back(
        point, values,
        likelihood.gradient(rough ? Mode::force : Mode::gradient, values, scores, receive));
    for_each_cell([&](auto index, int lane, auto cell) {
      const double score = table.data()[cell];
      target[cell] = by_score[index][lane] - score, log_prior -= score * score / 2;
    });
  }
  return py::make_tuple(log_likelihood, log_prior, to_array(gradient), by_table);
}

py::tuple predict_table(const Model& model, const Array<double>& values,
                        const Array<float>& respondents, int categories) {
  const Vector vector = to_vector(values, model.size());
  const py::ssize_t count = respondents.shape(0), items = model.items();
  require_size(respondents.size(), count * model.scores());
  Array<float> eta({items, count}), probabilities({items, py::ssize_t{categories}, count});
  float *eta_target = eta.mutable_data(), *target = probabilities.mutable_data();
  {
    py::gil_scoped_release release;
    predict(model, vector, respondents.data(), count, categories, eta_target, target);
  }
  return py::make_tuple(eta, probabilities);
}

}  // namespace

void bind_problem(py::module_& module) {
  py::class_<Model>(module, "Model", py::module_local())
      .def(py::init(&to_model))
      .def("predict", predict_table);
  py::class_<Problem, std::shared_ptr<Problem>>(module, "Problem", py::module_local())
      .def(py::init(&make_problem))
      .def("log_density", log_density)
      .def("values",
           [](const Problem& problem, const Array<double>& point) {
             return to_array(problem.plain.values(to_vector(point, problem.model.free())));
           })
      .def("point", [](const Problem& problem, const Array<double>& values) {
        return to_array(problem.plain.point(to_vector(values, problem.model.size())));
      });
}

}  // namespace lsirm
