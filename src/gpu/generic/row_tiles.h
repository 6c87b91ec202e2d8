// How the generic row kernels share rows out among threads.
//
// In their configurations, tile_n is the lanes of a team, tile_m the teams of a work-group, tile_k
// the values that a lane holds, and `stages` the work-groups that should fit on a unit together.
#pragma once

#include "plan/row.h"

// The `variant`: where the pieces of a row meet.
enum { BRZ_ROW_HELD, BRZ_ROW_CLUSTER, BRZ_ROW_SPLIT };

// Whether runs go across rows that lie side by side, rather than along one.
bool brz_row_goes_across(const brz_row *problem);
int brz_row_run_width(const brz_row *problem);
// How many of its values every lane is sure to have, whichever length the configuration is for.
int brz_row_sure_values(const brz_config *config);
// Clusters, and kernels that start early.
bool brz_row_has_clusters(const brz_hw *hw);

void brz_row_choose(const brz_hw *hw, const brz_tuning *tuning, const void *row,
                    brz_choices *choices);
