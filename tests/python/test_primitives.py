"""Each function of the package, and each of its settings, against PyTorch."""

import math

import torch
import torch.nn.functional as F
from support import DEVICE, TestCase, exact, indices, random

import brazen
from brazen import Quantised


class Products(TestCase):
    def test_matmul_broadcasts_and_fuses(self):
        tensors = random(3, 1, 5, 7), random(2, 9, 7).mT, random(9), random(5, 9)
        x, w, b, r = tensors
        got = brazen.matmul(x, w, bias=b, post_ops=["gelu_erf", ("add", r)])
        x, w, b, r = exact(*tensors)
        self.assert_near(got, F.gelu(x @ w + b) + r)

    def test_matmul_in_other_types(self):
        for dtype, tolerance in (torch.bfloat16, 4e-3), (torch.half, 5e-4), (torch.double, 1e-14):
            x, w = random(33, 64, dtype=dtype), random(64, 40, dtype=dtype)
            got = brazen.matmul(x, w, post_ops=[("mul", 0.1)])
            self.assertEqual(got.dtype, dtype)
            self.assert_near(got, torch.mm(*exact(x, w)) * 0.1, tolerance)

    def test_integers_are_summed_exactly(self):
        x, w = (random(4, 300) * 40).char(), (random(300, 5) * 40).char()
        got = brazen.matmul(Quantised(x, zero_points=3), w, dtype=torch.int32)
        self.assertEqual(got.tolist(), ((x.cpu().long() - 3) @ w.cpu().long()).tolist())

    def test_four_bit_weights_in_groups(self):
        x, scales, codes = random(3, 64), random(2, 6), torch.randint(16, (6, 64))
        packed = (codes[:, 0::2] | codes[:, 1::2] << 4).to(DEVICE, torch.uint8)
        got = brazen.matmul(x, Quantised(packed.T, scales, 8, "u4"))
        x, scales = exact(x, scales)
        self.assert_near(got, x @ ((codes.T - 8) * scales.repeat_interleave(32, 0)))

    def test_computed_scales(self):
        x, w = random(4, 16), random(16, 64)
        y = torch.empty(4, 64, dtype=torch.float8_e4m3fn, device=DEVICE)
        exponents = torch.empty(4, 2, dtype=torch.uint8, device=DEVICE)
        out = Quantised(y, Quantised(exponents, dtype="e8m0"))
        self.assertIs(brazen.matmul(x, w, compute_scales=True, out=out), y)
        scales = 2.0 ** (exponents.float() - 127).repeat_interleave(32, 1)
        self.assert_near(y.float() * scales, torch.mm(*exact(x, w)), 1 / 8)

    def test_stochastic_rounding(self):
        x, w = torch.full((4096, 1), 1 + 2**-9, device=DEVICE), torch.ones(1, 1, device=DEVICE)
        got = brazen.matmul(x, w, dtype="bf16", rounding_seed=7)
        self.assertAlmostEqual((got > 1).float().mean().item(), 1 / 4, delta=0.04)

    def test_grouped_matmul(self):
        x, w, b, ends = random(7, 4), random(3, 4, 5), random(3, 5), indices(2, 2, 7)
        over_m = brazen.grouped_matmul(x, w, ends, bias=b)
        over_k = brazen.grouped_matmul(x.T, x, ends)
        x, w, b = exact(x, w, b)
        self.assert_near(over_m, torch.cat([x[:2] @ w[0] + b[0], x[2:] @ w[2] + b[2]]))
        self.assert_near(over_k, torch.stack([part.T @ part for part in x.split([2, 0, 5])]))

    def test_gated_mlp(self):
        tensors = random(2, 3, 8), random(8, 12), random(8, 12), random(12, 5)
        x, gate, up, down = exact(*tensors)
        self.assert_near(brazen.gated_mlp(*tensors), (F.silu(x @ gate) * (x @ up)) @ down)
        self.assert_near(
            brazen.gated_mlp(*tensors[:3], activation="relu"), (x @ gate).relu() * (x @ up)
        )

    def test_sparse_matmul(self):
        values, dense, columns = random(3), random(4, 4), indices(1, 3, 0)
        sparse = torch.zeros(4, 4, dtype=torch.double)
        sparse[[0, 0, 2], [1, 3, 0]] = exact(values)[0]
        starts, rows = indices(0, 2, 2, 3), indices(0, 0, 2)
        got = brazen.sparse_matmul(values, dense, starts, columns, sparsity="csr_src", size=3)
        self.assert_near(got, sparse[:3] @ exact(dense)[0])
        got = brazen.sparse_matmul(dense, values, rows, columns, sparsity="coo_weights", size=4)
        self.assert_near(got, exact(dense)[0] @ sparse)

    def test_inner_product(self):
        x, w, b = random(2, 3, 4, 4), random(5, 3, 4, 4), random(5)
        expected = F.linear(*exact(x.flatten(1), w.flatten(1), b))
        self.assert_near(brazen.inner_product(x, w, bias=b), expected)


class Images(TestCase):
    def test_convolution_keeps_channels_last(self):
        x = random(2, 4, 9, 8).contiguous(memory_format=torch.channels_last)
        w, b, settings = random(6, 2, 3, 2), random(6), {"stride": (2, 1), "dilation": (1, 2)}
        got = brazen.convolution(x, w, bias=b, padding=[(1, 0), 2], groups=2, **settings)
        self.assertTrue(got.is_contiguous(memory_format=torch.channels_last))
        expected = F.conv2d(*exact(F.pad(x, (2, 2, 1, 0)), w, b), groups=2, **settings)
        self.assert_near(got, expected)

    def test_deconvolution(self):
        x, w, b = random(2, 4, 5, 4), random(4, 3, 3, 2), random(6)
        settings = {"stride": (2, 3), "padding": (1, 0), "output_padding": (1, 2), "groups": 2}
        expected = F.conv_transpose2d(*exact(x, w, b), **settings)
        self.assert_near(brazen.deconvolution(x, w, bias=b, **settings), expected)

    def test_pooling(self):
        x = random(2, 3, 9, 8)
        taps = torch.empty(2, 3, 1, 1, dtype=torch.int32, device=DEVICE)
        brazen.pooling(x, "max", (9, 8), workspace=taps)
        self.assertEqual(taps.flatten().tolist(), x.flatten(2).argmax(2).flatten().tolist())
        self.assert_near(brazen.pooling(x, "max", 2), F.max_pool2d(x, 2))
        for algorithm, counts_padding in ("average", False), ("average_padded", True):
            expected = F.avg_pool2d(*exact(x), 3, 2, 1, count_include_pad=counts_padding)
            self.assert_near(brazen.pooling(x, algorithm, 3, stride=2, padding=1), expected)

    def test_resampling(self):
        x = random(2, 3, 4, 5)
        for algorithm, mode in ("nearest", "nearest-exact"), ("linear", "bilinear"):
            expected = F.interpolate(*exact(x), (12, 7), mode=mode)
            self.assert_near(brazen.resampling(x, algorithm, (12, 7)), expected)

    def test_lrn(self):
        x, settings = random(2, 7, 3, 3), {"alpha": 0.3, "beta": 0.6, "k": 2}
        expected = F.local_response_norm(*exact(x), 5, **settings)
        self.assert_near(brazen.lrn(x, 5, **settings), expected)


class Elements(TestCase):
    def test_functions_and_their_derivatives(self):
        functions = {
            ("relu",): F.relu,
            ("relu", 0.1): lambda x: F.leaky_relu(x, 0.1),
            ("elu",): F.elu,
            ("tanh",): torch.tanh,
            ("logistic",): torch.sigmoid,
            ("exp",): torch.exp,
            ("sqrt",): torch.sqrt,
            ("clip", -1, 0.5): lambda x: x.clamp(-1, 0.5),
            ("clip_v2", -1, 0.5): lambda x: x.clamp(-1, 0.5),
            ("abs",): torch.abs,
            ("square",): torch.square,
            ("linear", 2, 3): lambda x: 2 * x + 3,
            ("log",): torch.log,
            ("pow", 2, 3): lambda x: 2 * x**3,
            ("soft_relu",): F.softplus,
            ("swish",): F.silu,
            ("mish",): F.mish,
            ("gelu_erf",): F.gelu,
            ("gelu_tanh",): lambda x: F.gelu(x, approximate="tanh"),
            ("hardsigmoid",): F.hardsigmoid,
            ("hardswish",): F.hardswish,
        }
        for op, function in functions.items():
            with self.subTest(op):
                x, grad = random(50) * 3, random(50)
                x = x.abs() if op[0] in ("sqrt", "log") else x
                y, backward = torch.func.vjp(function, *exact(x))
                self.assert_near(brazen.eltwise(x, *op), y)
                self.assert_near(brazen.reorder(x, post_ops=[op]), y)
                self.assert_near(brazen.eltwise_backward(grad, x, *op), *backward(*exact(grad)))

    def test_operators(self):
        x, y = random(4, 1, 6).round(), random(5, 6).round()
        for name in ["add", "sub", "mul", "min", "max", "ge", "gt", "le", "lt", "eq", "ne"]:
            expected = getattr(torch, {"min": "minimum", "max": "maximum"}.get(name, name))(x, y)
            self.assert_near(brazen.binary(x, name, y), expected)
        self.assert_near(brazen.binary(x, "div", 4), x / 4)
        self.assert_near(brazen.eltwise(x / 2, "round"), (x / 2).round())
        self.assert_near(brazen.binary(x, "select", y, condition=y > 1), torch.where(y > 1, x, y))

    def test_the_other_post_ops(self):
        x, slopes, old, kept = random(5, 6), random(6), random(5, 6), random(5, 6)
        chain = [("prelu", slopes), ("store", kept), ("select", x < 1, 7), ("sum", 2)]
        got = brazen.reorder(x, post_ops=chain, out=old.clone())
        self.assert_near(kept, F.prelu(x, slopes))
        self.assert_near(got, torch.where(x < 1, kept, 7) + 2 * old)
        self.assert_near(brazen.prelu(x, slopes), kept)

    def test_dropout(self):
        x, mask = random(4000), torch.empty(4000, dtype=torch.bool, device=DEVICE)
        got = brazen.reorder(x, post_ops=[("dropout", 0.25, 5, None, mask)])
        self.assert_near(got, x * mask / 0.75)
        self.assertAlmostEqual(mask.float().mean().item(), 0.75, delta=0.03)
        seed = torch.tensor([5], device=DEVICE)
        self.assertTrue(torch.equal(brazen.reorder(x, post_ops=[("dropout", 0.25, seed)]), got))
        self.assertFalse(torch.equal(brazen.reorder(x, post_ops=[("dropout", 0.25, 5, 1)]), got))

    def test_sum_concat_and_shuffle(self):
        x, y = random(2, 6, 3), random(2, 6, 3)
        self.assert_near(brazen.weighted_sum([x, y, x], [1, -2, 0.5]), 1.5 * x - 2 * y)
        self.assert_near(brazen.concat([x, y[:, :2]], -2), torch.cat([x, y[:, :2]], 1))
        self.assert_near(brazen.shuffle(x, 3), x.view(2, 2, 3, 3).transpose(1, 2).flatten(1, 2))

    def test_reductions(self):
        x = random(3, 4, 5)
        powers = (exact(x)[0].abs() ** 3).sum((0, 2), keepdim=True)
        results = {
            "sum": x.sum((0, 2), keepdim=True),
            "mean": x.mean((0, 2), keepdim=True),
            "mul": x.prod(0, keepdim=True).prod(2, keepdim=True),
            "min": x.amin((0, 2), keepdim=True),
            "max": x.amax((0, 2), keepdim=True),
            "norm_lp_max": powers.clamp(min=20) ** (1 / 3),
            "norm_lp_sum": (powers + 20) ** (1 / 3),
            "norm_lp_power_p_max": powers.clamp(min=20),
            "norm_lp_power_p_sum": powers + 20,
        }
        for algorithm, expected in results.items():
            self.assert_near(brazen.reduction(x, algorithm, (0, -1), p=3, epsilon=20), expected)

    def test_softmax(self):
        x, grad = random(3, 7, 2), random(3, 7, 2)
        for algorithm, function in ("plain", F.softmax), ("log", F.log_softmax):
            expected, backward = torch.func.vjp(lambda x, f=function: f(x, 1), *exact(x))
            y = brazen.softmax(x, 1, algorithm=algorithm)
            self.assert_near(y, expected)
            got = brazen.softmax_backward(grad, y, 1, algorithm=algorithm)
            self.assert_near(got, *backward(*exact(grad)))
        self.assertFalse(brazen.softmax(x - math.inf, algorithm="inf_as_zero").any())

    def test_layer_norm_adds_a_residual_in_place(self):
        x, residual, scale = random(5, 12), random(5, 12), random(12)
        total = sum(exact(x, residual))
        brazen.layer_norm(x, scale, rms=True, src1=residual, dst1=residual, out=x)
        self.assert_near(residual, total)
        self.assert_near(x, F.rms_norm(total, [12], *exact(scale), 1e-5))


class Tensors(TestCase):
    def test_with_and_without_the_exchange_table(self):
        class Older(torch.Tensor):
            __dlpack_c_exchange_api__ = None

        for kind in torch.Tensor, Older:
            x = random(3, 2).requires_grad_().as_subclass(kind)
            self.assert_near(brazen.eltwise(x.T, "exp"), x.T.exp())
            negated = torch.complex(x, x).conj().imag.as_subclass(kind)
            with self.assertRaisesRegex(BufferError, "resolve_neg"):
                brazen.eltwise(negated, "exp")


class Sequences(TestCase):
    def test_attention_over_pages(self):
        q, k, v = random(1, 4, 3, 8), random(3, 2, 4, 8), random(3, 2, 4, 6)
        paging = {"page_table": indices(2, 0)[None], "key_lengths": indices(7)}
        got = brazen.attention(q, k, v, causal="bottom_right", window=4, soft_cap=2, **paging)
        k, v = (torch.cat([t[2], t[0]], 1)[:, :7].repeat_interleave(2, 0) for t in exact(k, v))
        scores = 2 * torch.tanh(exact(q)[0] @ k.mT / 8**0.5 / 2)
        seen = torch.ones(3, 7, dtype=torch.bool).tril(4).triu(1)
        self.assert_near(got, scores.masked_fill(~seen, -math.inf).softmax(-1) @ v)

    def test_rnn_reads_pytorchs_parameters(self):
        for module, cell, gates in (torch.nn.LSTM, "lstm", 4), (torch.nn.GRU, "lbr_gru", 3):
            layer, x, state = module(5, 6), random(4, 2, 5), random(2, 6)
            w, state_w, b, state_b = (
                p.detach().to(DEVICE).unflatten(0, (gates, 6)) for p in layer.parameters()
            )
            weights = w.permute(2, 0, 1), state_w.permute(2, 0, 1)
            settings = {"bias": b, "state_bias": state_b, "reset_first": gates == 3}
            got = brazen.rnn(x, cell, *weights, dst_state=state, **settings)
            expected, _ = layer.double()(*exact(x))
            self.assert_near(got, expected)
            self.assert_near(state, expected[-1])
