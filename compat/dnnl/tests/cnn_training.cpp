// Steps of gradient descent on a small CNN: convolution, batch norm with a ReLU, max pooling, a
// fully connected layer and a softmax. Usage: cnn_training [cpu|gpu]
#include <cmath>

#include "example.hpp"

int main(int argc, char **argv) {
    session s(argc, argv);
    const engine &device = s.device;
    const memory::dim batch = 8, channels = 16, classes = 10;
    const memory::dims images = {batch, 3, 12, 12}, filters = {channels, 3, 3, 3};
    const memory::dims maps = {batch, channels, 12, 12}, pooled = {batch, channels, 6, 6};
    const memory::dims dense = {classes, channels, 6, 6}, zeros = {0, 0}, ones = {1, 1},
                       twos = {2, 2};
    const auto any = [](const memory::dims &dims) { return floats(dims, tag::any); };
    const auto training = prop_kind::forward_training;
    const auto direct = algorithm::convolution_direct;
    const auto flags = normalization_flags::use_scale | normalization_flags::use_shift |
                       normalization_flags::fuse_norm_relu;
    const memory::desc scores = floats({batch, classes}, tag::nc), bias = floats({classes}, tag::x);

    const convolution_forward::primitive_desc conv(device, training, direct, any(images),
                                                   any(filters), any(maps), ones, ones, ones);
    const memory::desc laid = conv.dst_desc();
    const batch_normalization_forward::primitive_desc norm(device, training, laid, laid, 1e-5f,
                                                           flags);
    const pooling_forward::primitive_desc pool(device, training, algorithm::pooling_max, laid,
                                               any(pooled), twos, twos, zeros, zeros, zeros);
    const inner_product_forward::primitive_desc layer(device, training, any(pooled), any(dense),
                                                      bias, scores);
    const softmax_forward::primitive_desc softmax(device, training, algorithm::softmax_accurate,
                                                  scores, scores, 1);
    const inner_product_backward_data::primitive_desc layer_data(device, any(pooled), any(dense),
                                                                 scores, layer);
    const inner_product_backward_weights::primitive_desc layer_weights(
        device, any(pooled), any(dense), bias, scores, layer);
    const pooling_backward::primitive_desc pool_back(device, algorithm::pooling_max, laid,
                                                     pool.dst_desc(), twos, twos, zeros, zeros,
                                                     zeros, pool);
    const batch_normalization_backward::primitive_desc norm_back(device, prop_kind::backward, laid,
                                                                 laid, laid, 1e-5f, flags, norm);
    const convolution_backward_weights::primitive_desc conv_weights(
        device, direct, any(images), any(filters), any(maps), ones, ones, ones, conv);

    const memory x = s.random(floats(images, tag::nchw), 1);
    const memory w1 = s.random(floats(filters, tag::oihw), 0.3f);
    const memory gamma = s.random(norm.weights_desc(), 1),
                 beta = s.random(norm.weights_desc(), 0.2f);
    const memory w2 = s.random(floats(dense, tag::oihw), 0.05f), b2 = s.random(bias, 0.1f);
    const auto make = [&](const memory::desc &desc) { return memory(desc, device); };
    const auto descend = [&](const memory &parameter, const memory &gradient) {
        const memory::desc desc = parameter.get_desc();
        sum(sum::primitive_desc(device, desc, {1, -0.02f}, {desc, desc}))
            .execute(s.queue, {{DNNL_ARG_MULTIPLE_SRC, parameter},
                               {DNNL_ARG_MULTIPLE_SRC + 1, s.as(gradient, desc)},
                               {DNNL_ARG_DST, parameter}});
    };

    double first_loss = 0, loss = 0;
    for (int step = 0; step < 3; step++) {
        const memory y1 = make(laid), y2 = make(laid), y3 = make(pool.dst_desc()),
                     y4 = make(scores);
        const memory mean = make(norm.mean_desc()), variance = make(norm.variance_desc());
        const memory kept = make(norm.workspace_desc()), winners = make(pool.workspace_desc());
        convolution_forward(conv).execute(s.queue,
                                          {{DNNL_ARG_SRC, s.as(x, conv.src_desc())},
                                           {DNNL_ARG_WEIGHTS, s.as(w1, conv.weights_desc())},
                                           {DNNL_ARG_DST, y1}});
        batch_normalization_forward(norm).execute(s.queue, {{DNNL_ARG_SRC, y1},
                                                            {DNNL_ARG_SCALE, gamma},
                                                            {DNNL_ARG_SHIFT, beta},
                                                            {DNNL_ARG_MEAN, mean},
                                                            {DNNL_ARG_VARIANCE, variance},
                                                            {DNNL_ARG_WORKSPACE, kept},
                                                            {DNNL_ARG_DST, y2}});
        pooling_forward(pool).execute(
            s.queue, {{DNNL_ARG_SRC, y2}, {DNNL_ARG_WORKSPACE, winners}, {DNNL_ARG_DST, y3}});
        inner_product_forward(layer).execute(s.queue,
                                             {{DNNL_ARG_SRC, s.as(y3, layer.src_desc())},
                                              {DNNL_ARG_WEIGHTS, s.as(w2, layer.weights_desc())},
                                              {DNNL_ARG_BIAS, b2},
                                              {DNNL_ARG_DST, y4}});
        softmax_forward(softmax).execute(s.queue, {{DNNL_ARG_SRC, y4}, {DNNL_ARG_DST, y4}});
        s.queue.wait();

        // Image i is of class i. The probabilities become the gradient of the cross entropy.
        float *chances = y4.map_data<float>();
        loss = 0;
        for (memory::dim i = 0; i < batch; i++) {
            loss -= std::log(chances[i * classes + i]) / batch;
            chances[i * classes + i] -= 1;
        }
        for (memory::dim i = 0; i < batch * classes; i++) chances[i] /= batch;
        y4.unmap_data(chances);
        std::printf("loss %.7g\n", loss);
        if (!step) first_loss = loss;

        const memory d3 = make(layer_data.diff_src_desc()), d2 = make(laid), d1 = make(laid);
        const memory dw2 = make(layer_weights.diff_weights_desc()), db2 = make(bias);
        const memory dgamma = make(norm.weights_desc()), dbeta = make(norm.weights_desc());
        const memory dw1 = make(conv_weights.diff_weights_desc());
        inner_product_backward_data(layer_data)
            .execute(s.queue, {{DNNL_ARG_DIFF_DST, y4},
                               {DNNL_ARG_WEIGHTS, s.as(w2, layer_data.weights_desc())},
                               {DNNL_ARG_DIFF_SRC, d3}});
        inner_product_backward_weights(layer_weights)
            .execute(s.queue, {{DNNL_ARG_DIFF_DST, y4},
                               {DNNL_ARG_SRC, s.as(y3, layer_weights.src_desc())},
                               {DNNL_ARG_DIFF_WEIGHTS, dw2},
                               {DNNL_ARG_DIFF_BIAS, db2}});
        pooling_backward(pool_back).execute(s.queue,
                                            {{DNNL_ARG_DIFF_DST, s.as(d3, pool.dst_desc())},
                                             {DNNL_ARG_WORKSPACE, winners},
                                             {DNNL_ARG_DIFF_SRC, d2}});
        batch_normalization_backward(norm_back).execute(s.queue, {{DNNL_ARG_SRC, y1},
                                                                  {DNNL_ARG_SCALE, gamma},
                                                                  {DNNL_ARG_MEAN, mean},
                                                                  {DNNL_ARG_VARIANCE, variance},
                                                                  {DNNL_ARG_WORKSPACE, kept},
                                                                  {DNNL_ARG_DIFF_DST, d2},
                                                                  {DNNL_ARG_DIFF_SRC, d1},
                                                                  {DNNL_ARG_DIFF_SCALE, dgamma},
                                                                  {DNNL_ARG_DIFF_SHIFT, dbeta}});
        convolution_backward_weights(conv_weights)
            .execute(s.queue, {{DNNL_ARG_SRC, s.as(x, conv_weights.src_desc())},
                               {DNNL_ARG_DIFF_DST, s.as(d1, conv_weights.diff_dst_desc())},
                               {DNNL_ARG_DIFF_WEIGHTS, dw1}});
        s.print("filters'_gradient", dw1);
        s.print("scales'_gradient", dgamma);
        s.print("layer's_gradient", dw2);
        descend(w1, dw1);
        descend(gamma, dgamma);
        descend(beta, dbeta);
        descend(w2, dw2);
        descend(b2, db2);
    }
    s.print("filters", w1);
    return loss < first_loss ? 0 : 1;
}
