// Rearranges the axes of a space together with every view over it.
#pragma once

#include "plan/chain.h"

typedef struct brz_axes {
    brz_space *space;
    int view_count;
    brz_view *views[BRZ_MAX_VIEWS + 12];
} brz_axes;

// A chain's space and views, and up to two more views; either may be NULL. A family with
// more appends them to `views`.
void brz_axes_init(brz_axes *axes, brz_chain *chain, brz_view *first, brz_view *second);

// The new axis i is the old axis from[i], or a new one of size 1 for BRZ_NO_AXIS. Axes that are
// left out are held at index 0.
void brz_axes_select(const brz_axes *axes, int rank, const int *from);

// Cuts an axis at the edges of every view's blocks, so that none is blocked along it. The inner
// parts become new last axes. It does nothing unless the sizes divide one another, and no view
// is folded along it.
void brz_axes_unblock(const brz_axes *axes, int axis);

// Merges `outer` with the axis after it, if every view steps evenly through both.
bool brz_axes_merge(const brz_axes *axes, int outer);
