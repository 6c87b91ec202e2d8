// Brazen: deep-learning primitives with fused post-ops, for any GPU and the CPU.
//
// Conventions
// - A function that can fail returns a brz_status; brz_last_error() then gives the cause.
// - In a descriptor, zero means default. Descriptors start with their own size and grow only at the
//   end, so a program keeps working with later versions. They are copied, never kept.
// - Every function may be called from any thread. Primitives are immutable: one may run from many
//   threads, on many streams, at once.
// - The upper-case macros need C99 compound literals. From C++, zero a struct and set its `size`.
#ifndef BRAZEN_BRAZEN_H
#define BRAZEN_BRAZEN_H

#include <brazen/device.h>
#include <brazen/post_ops.h>
#include <brazen/primitive.h>
#include <brazen/status.h>
#include <brazen/tensor.h>

// Each primitive has a descriptor, a macro that fills one in, and a `create`, which validates it,
// chooses an implementation and compiles that, or finds it cached. A descriptor that gives diff_dst
// asks for the backward pass.
#include <brazen/primitives/attention.h>
#include <brazen/primitives/channel_norm.h>
#include <brazen/primitives/convolution.h>
#include <brazen/primitives/elementwise.h>
#include <brazen/primitives/layer_norm.h>
#include <brazen/primitives/matmul.h>
#include <brazen/primitives/reduction.h>
#include <brazen/primitives/rnn.h>
#include <brazen/primitives/softmax.h>
#include <brazen/primitives/spatial.h>

#endif
