"""brazen.torch against torch.nn.functional: values, gradients, compilation and training."""

import types
import unittest

import torch
import torch.nn.functional as F
from support import DEVICE, TestCase, exact, random

import brazen
import brazen.torch as B

ACTIVATIONS = {None: lambda x: x, "relu": F.relu, "gelu_erf": F.gelu, "swish": F.silu}


def fused(function):
    def run(*args, residual=0, activation=None):
        return ACTIVATIONS[activation](function(*args) + residual)

    return run


# PyTorch's own, with brazen.torch's signatures.
PYTORCH = types.SimpleNamespace(
    linear=fused(F.linear),
    convolution=fused(lambda x, *args: getattr(F, f"conv{x.ndim - 2}d")(x, *args)),
    layer_norm=F.layer_norm,
    rms_norm=F.rms_norm,
    group_norm=F.group_norm,
    batch_norm=F.batch_norm,
    scaled_dot_product_attention=F.scaled_dot_product_attention,
)


def channels_last(*shape):
    return random(*shape).contiguous(memory_format=torch.channels_last)


class Gradients(TestCase):
    def check(self, function, *tensors):
        """`function` takes the module, then the tensors."""
        ours = [tensor.detach().requires_grad_() for tensor in tensors]
        theirs = [tensor.requires_grad_() for tensor in exact(*tensors)]
        got, expected = function(B, *ours), function(PYTORCH, *theirs)
        self.assert_near(got, expected)
        grad = torch.randn_like(got)
        gradients = torch.autograd.grad(expected, theirs, exact(grad))
        for got_gradient, gradient in zip(
            torch.autograd.grad(got, ours, grad), gradients, strict=True
        ):
            self.assert_near(got_gradient, gradient)

    def test_linear(self):
        x, w, b = random(2, 5, 7), random(6, 7), random(6)
        self.check(lambda m, x, w: m.linear(x, w).sum(), x[0, 0], w)
        self.check(lambda m, *args: m.linear(*args), x[:0], w, b)
        for name in ACTIVATIONS:
            self.check(
                lambda m, r, *args, name=name: m.linear(*args, residual=r, activation=name),
                *(random(5, 6), x, w, b),
            )

    def test_finite_differences_in_f64(self):
        for function, *shapes in (B.linear, (2, 3), (4, 3)), (B.convolution, (2, 3, 4), (4, 3, 2)):
            tensors = [random(*s, dtype=torch.double).requires_grad_() for s in (*shapes, (4,))]
            self.assertTrue(torch.autograd.gradcheck(function, tensors))

    def test_convolution(self):
        self.check(lambda m, *args: m.convolution(*args).sum(), random(2, 3, 9), random(4, 3, 2))
        self.check(
            lambda m, x, w: m.convolution(x, w, None, [1], "same", 2),
            *(random(1, 2, 4, 5, 6), random(3, 2, 3, 2, 1)),
        )
        self.check(
            lambda m, r, *args: m.convolution(
                *args, (2, 1), 1, (1, 2), 2, residual=r, activation="swish"
            ),
            *(channels_last(2, 6, 4, 7), channels_last(2, 4, 8, 7), random(6, 2, 3, 2), random(6)),
        )

    def test_layer_and_rms_norm(self):
        x, w, b = random(3, 4, 5), random(4, 5), random(4, 5)
        self.check(lambda m, x, *args: m.layer_norm(x, (4, 5), *args), x, w, b)
        self.check(lambda m, x: m.layer_norm(x, [5]), x[0, 0])
        self.check(lambda m, x, w: m.rms_norm(x, [5], w, 1e-3), x, w[0])

    def test_group_and_batch_norm(self):
        x, w, b = channels_last(3, 6, 4, 5), random(6), random(6)
        self.check(lambda m, x, *args: m.group_norm(x, 3, *args), x, w, b)
        ours = random(6), random(6).abs()
        theirs = exact(*ours)
        for training in True, False:
            self.check(
                lambda m, x, *args, training=training: m.batch_norm(
                    x, *(ours if m is B else theirs), *args, training, 0.3
                ),
                *(x, w, b),
            )
        for got, expected in zip(ours, theirs, strict=True):
            self.assert_near(got, expected)

    def test_attention(self):
        tensors, mask = (
            (random(2, 4, 5, 8), random(2, 2, 7, 8), random(2, 2, 7, 6)),
            random(5, 7) > -1,
        )
        self.check(
            lambda m, *args: m.scaled_dot_product_attention(*args, is_causal=True, enable_gqa=True),
            *tensors,
        )
        self.check(
            lambda m, *args: m.scaled_dot_product_attention(
                *args, mask.to(args[0].device), scale=0.5, enable_gqa=True
            ),
            *tensors,
        )

    def test_attention_drops_the_same_weights_backward(self):
        # With the identity as the values, the result is the weights.
        q, v = random(1, 1, 32, 32), torch.eye(32, device=DEVICE)[None, None].requires_grad_()
        weights, grad = B.scaled_dot_product_attention(q / 9, q, v, None, 0.5), random(1, 1, 32, 32)
        self.assertAlmostEqual((weights == 0).float().mean().item(), 0.5, delta=0.08)
        self.assert_near(*torch.autograd.grad(weights, v, grad), weights.mT @ grad)

    def test_a_missing_derivative_is_an_error(self):
        x, w = random(3, 4).requires_grad_(), random(4, 4).requires_grad_()
        y = B.linear(x, w, activation="gelu_erf")
        (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
        with self.assertRaisesRegex(RuntimeError, "no autograd formula"):
            slope.square().sum().backward()
        with self.assertRaisesRegex(brazen.UnsupportedError, "attn_mask"):
            B.scaled_dot_product_attention(*[random(1, 1, 4, 4)] * 3, w)

    def test_autocast(self):
        x, w, b = (tensor.requires_grad_() for tensor in (random(9, 16), random(8, 16), random(8)))
        with torch.autocast(DEVICE, torch.bfloat16):
            y = B.linear(x, w, b)
        y.sum().backward()
        self.assertEqual((y.dtype, b.grad.dtype), (torch.bfloat16, torch.float32))
        self.assert_near(y, F.linear(x, w, b), 1e-2)
        self.assert_near(w.grad, x.sum(0).expand(8, 16), 1e-2)

    def test_bad_shapes_are_named(self):
        with self.assertRaisesRegex(ValueError, r"\(2, 3\), and weight \(4, 5\)"):
            B.linear(random(2, 3), random(4, 5))
        with self.assertRaisesRegex(ValueError, r"kernel of \(5,\) does not fit"):
            B.convolution(random(1, 2, 3), random(2, 2, 5))
        with self.assertRaisesRegex(ValueError, r"does not end in \(4,\)"):
            B.layer_norm(random(2, 3), [4])


class Network(torch.nn.Module):
    """Two convolutions, and then a transformer block over their pixels."""

    def __init__(self, ops):
        super().__init__()
        torch.manual_seed(1)
        self.ops = ops
        self.stem, self.conv = torch.nn.Conv2d(3, 16, 3), torch.nn.Conv2d(16, 16, 3)
        self.norms = torch.nn.ModuleList(torch.nn.LayerNorm(16) for _ in range(4))
        sizes = (16, 48), (16, 16), (16, 32), (32, 16), (16, 4)
        self.linears = torch.nn.ModuleList(torch.nn.Linear(*size) for size in sizes)
        self.to(DEVICE)

    def forward(self, images, labels):
        ops = self.ops
        qkv, mix, up, down, head = ((layer.weight, layer.bias) for layer in self.linears)
        norms = [(norm.weight, norm.bias) for norm in self.norms]
        x = ops.convolution(images, self.stem.weight, self.stem.bias, 2, 1, activation="swish")
        x = ops.batch_norm(x, None, None, *norms[0], True)
        x = ops.convolution(x, self.conv.weight, self.conv.bias, 1, 1, residual=x)
        x = ops.group_norm(x, 4, *norms[1]).flatten(2).mT
        heads = ops.linear(ops.layer_norm(x, [16], *norms[2]), *qkv).unflatten(2, (3, 2, 8))
        y = ops.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4), is_causal=True)
        x = ops.linear(y.transpose(1, 2).flatten(2), *mix, residual=x)
        y = ops.linear(ops.rms_norm(x, [16], norms[3][0], 1e-6), *up, activation="gelu_erf")
        return F.cross_entropy(ops.linear(ops.linear(y, *down, residual=x).mean(1), *head), labels)


def batch(step, size=16):
    """Noisy images of four patterns."""
    patterns = torch.randn(4, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    draws = torch.Generator().manual_seed(step + 1)
    labels = torch.randint(4, (size,), generator=draws)
    images = patterns[labels] + torch.randn(size, 3, 8, 8, generator=draws)
    return images.to(DEVICE), labels.to(DEVICE)


def losses(network, steps, size=lambda step: 16):
    optimiser, curve = torch.optim.SGD(network.parameters(), 0.05, momentum=0.9), []
    for step in range(steps):
        optimiser.zero_grad()
        loss = network(*batch(step, size(step)))
        loss.backward()
        optimiser.step()
        curve.append(loss.item())
    return torch.tensor(curve)


class Training(TestCase):
    def test_the_loss_follows_pytorchs(self):
        got, expected = losses(Network(B), 60), losses(Network(PYTORCH), 60)
        self.assertLess(expected[-5:].mean(), expected[0] / 5)
        self.assert_near(got, expected, 1e-4)
        print(f"loss {got[0]:.3f} to {got[-1]:.3f}, within {(got - expected).abs().max():.1e}")

    def test_compiled_whole_with_a_varying_batch(self):
        # On the CPU, Inductor would spend a minute in the C++ compiler, on PyTorch's own operators.
        backend = "inductor" if DEVICE == "cuda" else "aot_eager"
        network, size = Network(B), lambda step: 9 + step
        compiled = torch.compile(network, fullgraph=True, backend=backend)
        images, labels = batch(0, 9)
        for tensor in images, labels:
            torch._dynamo.mark_dynamic(tensor, 0)
        compiled(images, labels)
        with torch.compiler.set_stance("fail_on_recompile"):
            self.assert_near(losses(compiled, 4, size), losses(Network(PYTORCH), 4, size))

    @unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
    def test_steps_replay_as_a_graph(self):
        network, inputs, graph, curve = Network(B), batch(0), torch.cuda.CUDAGraph(), []
        Network(B)(*inputs).backward()
        optimiser = torch.optim.SGD(network.parameters(), 0.05, momentum=0.9)
        for parameter in network.parameters():
            optimiser.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        with torch.cuda.graph(graph):
            loss = network(*inputs)
            loss.backward()
            optimiser.step()
        for step in range(10):
            for static, fresh in zip(inputs, batch(step), strict=True):
                static.copy_(fresh)
            graph.replay()
            curve.append(loss.item())
        self.assert_near(torch.tensor(curve), losses(Network(PYTORCH), 10), 1e-4)
