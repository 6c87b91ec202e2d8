// A fused matmul between two SYCL kernels, ordered by events on an out-of-order queue.
// `make sycl-example` builds it with DPC++ and runs it.
#include <brazen/sycl.hpp>

#include <algorithm>
#include <cstdio>

namespace {

constexpr int M = 67, K = 96, N = 45;

// Small integers, so that every sum is exact.
float x_at(int i) { return static_cast<float>(i % 7 - 3); }
float w_at(int i) { return static_cast<float>(i % 5 - 2); }

brz_tensor matrix(int64_t rows, int64_t columns) {
    brz_tensor tensor{};
    tensor.size = sizeof tensor;
    tensor.dtype = BRZ_F32;
    tensor.rank = 2;
    tensor.dims[0] = rows;
    tensor.dims[1] = columns;
    return tensor;
}

brz_primitive *create_matmul_relu(brz_device *device) {
    const brz_tensor src = matrix(M, K), weights = matrix(K, N), dst = matrix(M, N);
    const brz_post_op relu = brz_relu();
    brz_matmul_desc desc{};
    desc.size = sizeof desc;
    desc.kind = BRZ_KIND_MATMUL;
    desc.src = &src;
    desc.weights = &weights;
    desc.dst = &dst;
    desc.post_ops = {&relu, 1, sizeof relu};
    brz_primitive *matmul = nullptr;
    brazen::check(brz_matmul_create(device, &desc, &matmul));
    return matmul;
}

int count_wrong(const std::vector<float> &result) {
    int wrong = 0;
    for (int i = 0; i < M * N; i++) {
        float sum = 0;
        for (int k = 0; k < K; k++) sum += x_at(i / N * K + k) * w_at(k * N + i % N);
        wrong += result[i] != std::max(sum, 0.0f) + 1;
    }
    return wrong;
}

} // namespace

int main() try {
    sycl::queue queue;
    brazen::sycl_stream stream(queue);
    brz_primitive *matmul = create_matmul_relu(stream.device());

    float *x = sycl::malloc_device<float>(M * K, queue);
    float *w = sycl::malloc_device<float>(K * N, queue);
    float *y = sycl::malloc_device<float>(M * N, queue);
    const sycl::event x_ready = queue.parallel_for(M * K, [=](sycl::id<1> i) { x[i] = x_at(i); });
    const sycl::event w_ready = queue.parallel_for(K * N, [=](sycl::id<1> i) { w[i] = w_at(i); });

    const brz_arg args[] = {{BRZ_SRC, x}, {BRZ_WEIGHTS, w}, {BRZ_DST, y}};
    const sycl::event multiplied = stream.run(matmul, {args, 3, sizeof *args}, {x_ready, w_ready});

    const sycl::event added = queue.parallel_for(M * N, multiplied, [=](sycl::id<1> i) { y[i] += 1; });
    std::vector<float> result(M * N);
    queue.copy(y, result.data(), M * N, added).wait();

    const int wrong = count_wrong(result);
    std::printf("%s (%s): %d of %d results are wrong\n", brz_device_id(stream.device()),
                brz_device_name(stream.device()), wrong, M * N);
    for (float *memory : {x, w, y}) sycl::free(memory, queue);
    brz_primitive_destroy(matmul);
    return wrong != 0;
} catch (const std::exception &failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
