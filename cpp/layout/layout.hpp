// Responses rearranged for the kernel, so that cost follows the answers given.
//
// Respondents with similar items form blocks, one respondent to a lane. A block's responses lie
// in slots, and up to 32 slots of one shape form a tile. In a shared slot all lanes answer one
// item. In a gathered slot, for designs too scattered for that, each lane has its own item.
#pragma once

#include <vector>

#include "layout/answers.hpp"
#include "model/model.hpp"
#include "support/lanes.hpp"

namespace lsirm {

inline constexpr int kTileSlots = 32;
inline constexpr int kGathered = -1;  // the panel of gathered tiles

// A category as the kernel reads it. 0 stands for no answer, so a binary code is a sign.
constexpr std::int8_t category_code(int category) {
  return static_cast<std::int8_t>(category == 0 ? -1 : category);
}

struct Layout {
  struct Tile {
    int shape, slots;
    std::size_t codes, scores, rows;  // where its entries start in the arrays of those names
  };
  // The tiles of one block whose items lie in one panel.
  struct Run {
    int block, panel, first_tile, end_tile;
  };
  // Blocks that one thread sums alone. Chunks depend on the data only, so sums are reproducible.
  struct Chunk {
    int first_block, end_block;
    std::vector<int> runs;  // panel by panel
    int blocks() const { return end_block - first_block; }
  };

  Layout(const Model& model, const Answers& answers);

  int blocks() const { return static_cast<int>(block_runs.size()) - 1; }

  int respondents;
  std::int64_t responses = 0;
  std::vector<int> order;         // the respondent in each lane; the last block may have spares
  std::vector<int> item_answers;  // how many respondents answered each item
  std::vector<std::uint64_t> fingerprints;  // of each respondent's answers, in input order
  // First slot of each panel: a stretch of item rows whose gradient sums stay in the fastest cache.
  std::vector<int> panels;
  std::vector<Tile> tiles;
  std::vector<Run> runs;
  std::vector<int> block_runs;  // first run of each block, then the end
  std::vector<Chunk> chunks;

  std::vector<std::int8_t> codes;  // slots x lanes
  std::vector<float> scores;       // slots x lanes, for continuous items
  std::vector<int> rows;           // shared: per slot, from the panel's start; gathered: per lane
  std::vector<Lanes> covariates;   // blocks x Model::covariates
};

}  // namespace lsirm
