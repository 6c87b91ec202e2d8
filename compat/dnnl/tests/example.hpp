// What the two C++ programs share. Like them, it knows only oneDNN's dnnl.hpp.
#pragma once

#include <cstdio>
#include <cstring>
#include <oneapi/dnnl/dnnl.hpp>

using namespace dnnl;
using tag = memory::format_tag;

inline memory::desc floats(const memory::dims &dims, tag layout) {
    return {dims, memory::data_type::f32, layout};
}

struct session {
    engine host, device;
    stream queue;
    unsigned dice = 1;

    session(int argc, char **argv)
        : host(engine::kind::cpu, 0),
          device(argc > 1 && !std::strcmp(argv[1], "gpu") ? engine(engine::kind::gpu, 0) : host),
          queue(device) {}

    // The same tensor on the device, laid out as wanted.
    memory as(memory from, const memory::desc &wanted) {
        if (from.get_desc() == wanted && from.get_engine() == device) return from;
        memory to(wanted, device);
        reorder(from, to).execute(queue, from, to);
        return to;
    }

    memory random(const memory::desc &desc, float size) {
        memory values(desc, host);
        float *at = static_cast<float *>(values.get_data_handle());
        for (size_t i = 0; i < desc.get_size() / sizeof *at; i++) {
            dice = dice * 1664525 + 1013904223;
            at[i] = size * (static_cast<float>(dice >> 16) / 32768 - 1);
        }
        return as(values, desc);
    }

    // Two sums that any wrong or misplaced element would change.
    void print(const char *name, memory tensor) {
        const memory::desc plain(tensor.get_desc().get_dims(), memory::data_type::f32,
                                 memory::dims{});
        tensor = as(tensor, plain);
        queue.wait();
        float *at = tensor.map_data<float>();
        double squares = 0, weighted = 0;
        for (size_t i = 0; i < plain.get_size() / sizeof *at; i++) {
            squares += at[i] * at[i];
            weighted += (at[i] < 0 ? -at[i] : 2 * at[i]) * static_cast<double>(i % 7 + 1);
        }
        tensor.unmap_data(at);
        std::printf("%s %.7g %.7g\n", name, squares, weighted);
    }
};
