"""The backward passes that brazen.torch does not use, against PyTorch's autograd."""

import torch
import torch.nn.functional as F
from support import DEVICE, TestCase, exact, random

import brazen


def gradients(function, *inputs):
    """A random diff_dst, then the gradient of each input."""
    result, backward = torch.func.vjp(function, *exact(*inputs))
    diff_dst = random(*result.shape)
    return diff_dst, *backward(*exact(diff_dst))


class Layers(TestCase):
    def test_deconvolution(self):
        settings = {"stride": (2, 3), "padding": (1, 0), "output_padding": (1, 2), "groups": 2}
        for layout in torch.contiguous_format, torch.channels_last:
            x = random(2, 4, 5, 4).contiguous(memory_format=layout)
            w, b = random(4, 3, 3, 2), random(6)
            dy, dx, dw, db = gradients(lambda *t: F.conv_transpose2d(*t, **settings), x, w, b)
            self.assert_near(brazen.deconvolution_backward_data(dy, w, x.shape, **settings), dx)
            got = brazen.deconvolution_backward_weights(dy, x, w.shape, diff_bias=b, **settings)
            self.assert_near(got, dw)
            self.assert_near(b, db)
            brazen.deconvolution_backward_weights(dy, x, w.shape, out=w, **settings)
            self.assert_near(w, dw)

    def test_inner_product(self):
        x, w, b = random(2, 3, 4, 4), random(5, 3, 4, 4), random(5)
        dy, dx, dw, db = gradients(lambda x, w, b: F.linear(x.flatten(1), w.flatten(1), b), x, w, b)
        self.assert_near(brazen.inner_product_backward_data(dy, w), dx)
        self.assert_near(brazen.inner_product_backward_weights(dy, x, diff_bias=b), dw)
        self.assert_near(b, db)

    def test_prelu(self):
        x, slopes, got = random(5, 6), random(6), random(6)
        dy, dx, diff_slopes = gradients(F.prelu, x, slopes)
        self.assert_near(brazen.prelu_backward(dy, x, slopes, diff_weights=got), dx)
        self.assert_near(got, diff_slopes)

    def test_lstm(self):
        layer, x = torch.nn.LSTM(5, 6).double(), random(4, 2, 5)
        h, c, dy, dh, dc = random(1, 2, 6), random(1, 2, 6), random(4, 2, 6), *random(2, 1, 2, 6)
        leaves = [t.requires_grad_() for t in exact(x, h, c)]
        y, states = layer(leaves[0], tuple(leaves[1:]))
        torch.autograd.backward([y, *states], exact(dy, dh, dc))

        def by_gates(parameter):
            gates = parameter.detach().float().to(DEVICE).unflatten(0, (4, 6))
            return gates.permute(2, 0, 1) if gates.dim() == 3 else gates

        names = "weights", "state_weights", "bias", "state_bias", "src_state", "src_cell"
        parameters = list(layer.parameters())
        given = dict(zip(names, [*map(by_gates, parameters), h, c], strict=True))
        expected = [by_gates(p.grad) for p in parameters] + [t.grad for t in leaves[1:]]
        filled = {f"diff_{name}": torch.empty_like(t) for name, t in given.items()}
        given |= {"diff_dst_state": dh, "diff_dst_cell": dc}
        self.assert_near(brazen.rnn_backward(dy, x, "lstm", **given, **filled), leaves[0].grad)
        for got, wanted in zip(filled.values(), expected, strict=True):
            self.assert_near(got, wanted)
        brazen.rnn_backward(dy, x, "lstm", accumulate=True, **given, **filled)
        self.assert_near(filled["diff_weights"], 2 * expected[0])


class Images(TestCase):
    def test_max_pooling(self):
        x, settings = random(2, 3, 9, 8), {"stride": 2, "padding": 1}
        dy, dx = gradients(lambda x: F.max_pool2d(x, 3, **settings), x)
        taps = torch.empty_like(dy, dtype=torch.uint8)
        brazen.pooling(x, "max", 3, workspace=taps, **settings)
        got = brazen.pooling_backward(dy, x.shape, "max", 3, workspace=taps, **settings)
        self.assert_near(got, dx)
        with self.assertRaisesRegex(brazen.InvalidError, "workspace"):
            brazen.pooling_backward(dy, x.shape, "max", 3, **settings)

    def test_average_pooling(self):
        x = random(2, 3, 9, 8)
        dy, dx = gradients(lambda x: F.avg_pool2d(x, 2), x)
        self.assert_near(brazen.pooling_backward(dy, x.shape, "average", 2), dx)

    def test_resampling(self):
        x = random(2, 3, 4, 5)
        for algorithm, mode in ("nearest", "nearest-exact"), ("linear", "bilinear"):
            dy, dx = gradients(lambda x, mode=mode: F.interpolate(x, (12, 7), mode=mode), x)
            self.assert_near(brazen.resampling_backward(dy, x.shape, algorithm), dx)

    def test_lrn(self):
        x, settings = random(2, 7, 3, 3), {"alpha": 0.3, "beta": 0.6, "k": 2}
        dy, dx = gradients(lambda x: F.local_response_norm(x, 5, **settings), x)
        self.assert_near(brazen.lrn_backward(dy, x, 5, **settings), dx)
