// What the planners of the window kernels share: the other side of window_tiling.cl.
#pragma once

#include "gpu/generic/support.h"
#include "plan/window.h"

// A thread writes a tile of channels, rows and columns. It stores in runs along the channels if
// those are last, else along the columns, and reads in pieces along the same axis.
typedef struct brz_window_tiling {
    const brz_chain *chain;
    brz_space read_space;
    const brz_view *src, *second; // the tensors that are read; `second` may be NULL
    const brz_view *winners;      // a further output, or NULL
    int spatial_rank;
    bool channels_last;
    int channels, rows, columns;
    int sharers; // threads to a tile
    int piece;
    int64_t
        strips; // if not 0, a thread walks down one of this many, and its corner's row says which
} brz_window_tiling;

// The widest useful run of dst; along the channels it divides their number.
int brz_window_run(const brz_window_tiling *tiling);
// The widest piece, up to `limit`, that every read can take.
int brz_window_piece(const brz_window_tiling *tiling, int limit);
// Whether a copy of the chain for each of `values` values would compile in good time.
bool brz_window_can_unroll(const brz_hw *hw, const brz_chain *chain, int values);

// A configuration holds the tile, whose label this adds.
void brz_window_offer(brz_choices *choices, const char *name, int variant,
                      const brz_window_tiling *tiling);
void brz_window_take_tile(brz_window_tiling *tiling, const brz_config *config);

// `describe` names the kernel, adds its files from the second on, and passes its own arguments.
brz_status brz_window_launch(brz_plan *plan, const brz_window_tiling *tiling,
                             brz_generic_describe_fn describe, const void *context);
// What that puts in a recipe, for a kernel that numbers its threads in another way.
void brz_window_describe(brz_plan *plan, brz_recipe *recipe, const brz_window_tiling *tiling);
int brz_window_threads(const brz_hw *hw);
// The constants of one axis of a stencil, for a tile of `cells` that is read in pieces. If it
// `spreads`, the windows lie in what is written.
void brz_define_stencil(brz_recipe *recipe, char letter, const brz_window_axis *a, bool spreads,
                        int cells, int piece);
// Passes input_LETTER, output_LETTER, and so on for each field.
void brz_pass_window_axis(brz_recipe *recipe, char letter, const brz_window_axis *a);
// For DIVISOR(name).
void brz_pass_divisor(brz_recipe *recipe, const char *name, int64_t value);
// For response().
void brz_pass_response(brz_recipe *recipe, brz_response response);
