#include "layout/layout.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <tuple>

#include "support/random.hpp"

namespace lsirm {
namespace {

constexpr int kPanelSlots = 256;
constexpr std::size_t kMostBooklets = 256;
constexpr int kGatherCost = 4;  // of a gathered slot, in shared slots
constexpr int kMostChunks = 64, kFewestChunkSlots = 16384 / kLanes;

// Orders respondents by booklet, then by how much they answered. A booklet is the item set of a
// respondent who answered much; those who skipped some of its items join it.
std::vector<int> order_by_booklet(const Answers& answers, int items) {
  struct Pattern {
    int booklet = 0, count = 0;
    std::uint64_t hash = 0;
  };
  std::vector<Pattern> patterns(answers.respondents);
  std::vector<std::uint64_t> item_hashes(items);
  for (int item = 0; item < items; ++item) item_hashes[item] = scramble(item);
  for (int j = 0; j < answers.respondents; ++j) {
    Pattern pattern;
    answers.for_each(j,
                     [&](int item, float) { ++pattern.count, pattern.hash += item_hashes[item]; });
    patterns[j] = pattern;
  }
  std::vector<int> order(answers.respondents);
  std::iota(order.begin(), order.end(), 0);
  const auto sort = [&] {
    std::stable_sort(order.begin(), order.end(), [&](int left, int right) {
      const Pattern &a = patterns[left], &b = patterns[right];
      return std::tie(a.booklet, b.count, a.hash) < std::tie(b.booklet, a.count, b.hash);
    });
  };
  sort();

  std::vector<std::pair<int, std::vector<bool>>> booklets;  // size and members, largest first
  std::vector<int> answered;
  const Pattern* previous = nullptr;
  for (int j : order) {
    Pattern& pattern = patterns[j];
    if (previous && previous->hash == pattern.hash) {
      pattern.booklet = previous->booklet;
      continue;
    }
    previous = &pattern;
    answered.clear();
    answers.for_each(j, [&](int item, float) { answered.push_back(item); });
    const auto home = std::find_if(booklets.rbegin(), booklets.rend(), [&](const auto& booklet) {
      return 2 * pattern.count > booklet.first &&
             std::all_of(answered.begin(), answered.end(),
                         [&](int i) { return booklet.second[i]; });
    });
    pattern.booklet =
        static_cast<int>(home == booklets.rend() ? booklets.size() : booklets.rend() - home - 1);
    if (home == booklets.rend() && booklets.size() < kMostBooklets) {
      booklets.emplace_back(pattern.count, std::vector<bool>(items));
      for (int item : answered) booklets.back().second[item] = true;
    }
  }
  sort();
  return order;
}

class BlockBuilder {
 public:
  BlockBuilder(const Model& model, const Answers& answers, Layout& layout)
      : model_(model), answers_(answers), layout_(layout), slot_of_(model.items(), -1) {
    layout.panels.assign(1, 0);
    for (int item = 0; item < model.items(); ++item) {
      if (item > 0 && model.rows[item + 1] - layout.panels.back() > kPanelSlots)
        layout.panels.push_back(model.rows[item]);
      panel_of_.push_back(static_cast<int>(layout.panels.size()) - 1);
    }
    layout.panels.push_back(model.rows.back());
  }

  // Returns the block's cost in shared slots.
  std::int64_t add(int block) {
    block_ = block;
    std::vector<int> items;
    std::vector<std::array<int, kLanes>> counts(model_.shapes.size());  // by shape and lane
    for_each_answer([&](int lane, int item, float value) {
      const int categories = model_.shape(item).categories;
      if (categories > 0 && !(value >= 0 && value < static_cast<float>(categories)))
        throw std::invalid_argument("a response lies outside its item's categories");
      layout_.fingerprints[layout_.order[block * kLanes + lane]] +=
          scramble(std::uint64_t(item) << 32 | Eigen::numext::bit_cast<std::uint32_t>(value + 0.f));
      if (slot_of_[item] < 0) slot_of_[item] = 0, items.push_back(item);
      ++counts[model_.item_shapes[item]][lane], ++layout_.item_answers[item], ++layout_.responses;
    });
    std::vector<int> gathered_slots;
    for (const auto& lanes : counts)
      gathered_slots.push_back(*std::max_element(lanes.begin(), lanes.end()));
    const int gathered_cost =
        kGatherCost * std::accumulate(gathered_slots.begin(), gathered_slots.end(), 0);
    const int shared_cost = static_cast<int>(items.size());

    if (shared_cost <= gathered_cost)
      add_shared(items);
    else
      add_gathered(gathered_slots);
    for (int item : items) slot_of_[item] = -1;
    layout_.block_runs.push_back(static_cast<int>(layout_.runs.size()));
    return std::min(shared_cost, gathered_cost) + 1;
  }

 private:
  template <class Visit>
  void for_each_answer(const Visit& visit) const {
    const int lanes = std::min(kLanes, answers_.respondents - block_ * kLanes);
    for (int lane = 0; lane < lanes; ++lane)
      answers_.for_each(layout_.order[block_ * kLanes + lane],
                        [&](int item, float value) { visit(lane, item, value); });
  }

  // Appends an empty slot, to the last tile if it fits there. Returns tile * kTileSlots + place.
  int add_slot(int panel, int shape) {
    auto& runs = layout_.runs;
    auto& tiles = layout_.tiles;
    const int end = static_cast<int>(tiles.size());
    const bool new_run = runs.empty() || runs.back().block != block_ || runs.back().panel != panel;
    if (new_run) runs.push_back({block_, panel, end, end});
    if (new_run || tiles.back().shape != shape || tiles.back().slots == kTileSlots) {
      tiles.push_back({shape, 0, layout_.codes.size(), layout_.scores.size(), layout_.rows.size()});
      ++runs.back().end_tile;
    }
    layout_.codes.resize(layout_.codes.size() + kLanes);
    if (model_.shapes[shape].categories == 0) layout_.scores.resize(layout_.scores.size() + kLanes);
    return (runs.back().end_tile - 1) * kTileSlots + tiles.back().slots++;
  }

  void put(int slot, int lane, float value) {
    const Layout::Tile& tile = layout_.tiles[slot / kTileSlots];
    const Shape& shape = model_.shapes[tile.shape];
    const int cell = slot % kTileSlots * kLanes + lane;
    layout_.codes[tile.codes + cell] =
        category_code(shape.categories ? static_cast<int>(value) : 0);
    if (shape.categories == 0) layout_.scores[tile.scores + cell] = value;
  }

  void add_shared(std::vector<int>& items) {
    const auto rank = [&](int i) { return std::tuple(panel_of_[i], model_.item_shapes[i], i); };
    std::sort(items.begin(), items.end(), [&](int a, int b) { return rank(a) < rank(b); });
    for (int item : items) {
      slot_of_[item] = add_slot(panel_of_[item], model_.item_shapes[item]);
      layout_.rows.push_back(model_.rows[item] - layout_.panels[panel_of_[item]]);
    }
    for_each_answer([&](int lane, int item, float value) { put(slot_of_[item], lane, value); });
  }

  void add_gathered(const std::vector<int>& slots_by_shape) {
    std::vector<std::array<int, kLanes>> next_slot(slots_by_shape.size());
    for (int shape = 0; shape < static_cast<int>(slots_by_shape.size()); ++shape) {
      if (slots_by_shape[shape] == 0) continue;
      // Lanes without an answer still read a row, which must be a valid one of this shape.
      const auto& shapes = model_.item_shapes;
      const int filler =
          model_.rows[std::find(shapes.begin(), shapes.end(), shape) - shapes.begin()];
      for (int k = 0; k < slots_by_shape[shape]; ++k) {
        const int slot = add_slot(kGathered, shape);
        if (k == 0) next_slot[shape].fill(slot);
        layout_.rows.resize(layout_.rows.size() + kLanes, filler);
      }
    }
    for_each_answer([&](int lane, int item, float value) {
      const int slot = next_slot[model_.item_shapes[item]][lane]++;
      put(slot, lane, value);
      layout_.rows[layout_.tiles[slot / kTileSlots].rows + slot % kTileSlots * kLanes + lane] =
          model_.rows[item];
    });
  }

  const Model& model_;
  const Answers& answers_;
  Layout& layout_;
  std::vector<int> panel_of_, slot_of_;
  int block_ = 0;
};

// Each chunk ends with a sum over all item rows, so it must be large against them. The count is a
// power of two, which common thread counts divide.
std::vector<Layout::Chunk> split_into_chunks(const Layout& layout,
                                             const std::vector<std::int64_t>& cost_before) {
  const std::int64_t total = cost_before.back();
  const int smallest = std::max(kFewestChunkSlots, layout.panels.back());
  int count = 1;
  while (count < kMostChunks && total / (2 * count) >= smallest) count *= 2;

  std::vector<Layout::Chunk> chunks;
  for (int k = 1, first = 0; k <= count; ++k) {
    const auto boundary =
        std::lower_bound(cost_before.begin(), cost_before.end(), total * k / count);
    const int end = static_cast<int>(boundary - cost_before.begin());
    if (end == first) continue;
    std::vector<int> runs(layout.block_runs[end] - layout.block_runs[first]);
    std::iota(runs.begin(), runs.end(), layout.block_runs[first]);
    std::stable_sort(runs.begin(), runs.end(),
                     [&](int a, int b) { return layout.runs[a].panel < layout.runs[b].panel; });
    chunks.push_back({first, end, std::move(runs)});
    first = end;
  }
  return chunks;
}

}  // namespace

Layout::Layout(const Model& model, const Answers& answers)
    : respondents(answers.respondents),
      item_answers(model.items()),
      fingerprints(answers.respondents),
      block_runs{0} {
  if ((!answers.items && answers.width != model.items()) || respondents < 1)
    throw std::invalid_argument("responses need a row or more, and one column for each item");
  order = order_by_booklet(answers, model.items());
  BlockBuilder builder(model, answers, *this);
  std::vector<std::int64_t> cost_before{0};
  for (int block = 0; block * kLanes < respondents; ++block)
    cost_before.push_back(cost_before.back() + builder.add(block));
  chunks = split_into_chunks(*this, cost_before);

  // Spare lanes count as respondents who answered nothing, which leaves the posterior unchanged.
  const std::size_t columns = model.covariates;
  covariates.assign(blocks() * columns, 0.f);
  for (int block = 0; block < blocks(); ++block) covariates[block * columns] = 1.f;
  for (int place = 0; place < respondents; ++place)
    for (std::size_t c = 1; c < columns; ++c)
      covariates[place / kLanes * columns + c][place % kLanes] =
          answers.covariates[order[place] * (columns - 1) + c - 1];
}

}  // namespace lsirm
