// One row of the CPU race, and oneDNN's side of it.
#pragma once

#include "core/base.h"

// A norm's scale and shift are its weights and bias. A gradient's factors are its src and weights.
enum { RACE_SRC, RACE_WEIGHTS, RACE_BIAS, RACE_DST, RACE_TENSORS };

typedef struct race_row {
    brz_kind kind;
    brz_dtype dtype;
    brz_slot slots[RACE_TENSORS];
    int packed;          // the tensor whose layout each side chooses for itself, or RACE_TENSORS
    const char *text;    // of any row but a matmul, in the text form
    const void *desc;    // and its descriptor, from which the peer takes the sizes
    int64_t dims[3];     // a matmul's M, K and N
    const char *weights; // "any" (packed beforehand), "ab" or "ba"
    bool fused;          // with bias and gelu_erf
} race_row;

typedef struct peer peer;

// These exit with a message if oneDNN fails.
peer *peer_create(const race_row *row);
size_t peer_packed_bytes(const peer *p);
// From a row-major tensor to the peer's layout for it, or back if it is the result.
void peer_reorder(const peer *p, void *from, void *to);
void peer_run(const peer *p, void *const tensors[RACE_TENSORS]);
void peer_destroy(peer *p);

void peer_name(char *name, size_t size);
