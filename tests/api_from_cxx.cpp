// The header compiles as strict C++11, and the shared library serves it without the macros.
#include <brazen/brazen.h>

#include <cstdio>

namespace {

bool failed(brz_status status) {
    if (status) std::fprintf(stderr, "%s: %s\n", brz_status_name(status), brz_last_error());
    return status != BRZ_OK;
}

} // namespace

int main() {
    brz_tensor square{};
    square.size = sizeof square;
    square.dtype = BRZ_F32;
    square.rank = 2;
    square.dims[0] = square.dims[1] = 2;
    const brz_post_op steps[] = {brz_relu(), brz_add(&square)};
    brz_matmul_desc desc{};
    desc.size = sizeof desc;
    desc.kind = BRZ_KIND_MATMUL;
    desc.src = desc.weights = desc.dst = &square;
    desc.post_ops = {steps, 2, sizeof *steps};

    const float x[] = {1, -2, 3, 4};
    float y[4] = {};
    const brz_arg args[] = {{BRZ_SRC, x}, {BRZ_WEIGHTS, x}, {BRZ_POST_OP(1), x}, {BRZ_DST, y}};
    brz_device *device = nullptr;
    brz_stream *stream = nullptr;
    brz_primitive *matmul = nullptr;
    const bool ran = !failed(brz_device_open("cpu", &device)) &&
                     !failed(brz_stream_create(device, &stream)) &&
                     !failed(brz_matmul_create(device, &desc, &matmul)) &&
                     !failed(brz_run(matmul, stream, {args, 4, sizeof *args}));
    brz_primitive_destroy(matmul);
    brz_stream_destroy(stream);
    brz_device_close(device);
    std::printf("%g %g %g %g, expected 1 -2 18 14\n", y[0], y[1], y[2], y[3]);
    return ran && y[0] == 1 && y[1] == -2 && y[2] == 18 && y[3] == 14 ? 0 : 1;
}
