"""The RNN's reference agrees with PyTorch in f64, gradients included.

Cells that torch.nn has are run through it. The others are written out, for autograd to derive.
"""

import itertools
import unittest

import torch
from reference import Case

INPUTS = (
    *("src", "src_state", "src_cell", "attention"),
    *("weights", "state_weights", "bias", "state_bias", "peephole", "projection"),
)
OUTPUTS = ("dst", "dst_state", "dst_cell")


def by_module(module):
    """One layer in one direction, left to right, through an nn module."""

    def layer(x, t):
        def matrix(name):
            return t[name].flatten(1).T

        parameters = {
            "weight_ih_l0": matrix("weights"),
            "weight_hh_l0": matrix("state_weights"),
            "bias_ih_l0": t["bias"].flatten(),
            "bias_hh_l0": t["state_bias"].flatten(),
        }
        options = {}
        if "projection" in t:
            parameters["weight_hr_l0"] = t["projection"].T
            options["proj_size"] = t["projection"].shape[1]
        net = module(x.shape[2], t["weights"].shape[2], dtype=torch.float64, **options)
        states = tuple(t[name][None] for name in ("src_state", "src_cell") if name in t)
        y, last = torch.func.functional_call(
            net, parameters, (x, states if len(states) > 1 else states[0])
        )
        return (y, last[0][0], last[1][0]) if len(states) > 1 else (y, last[0])

    return layer


def by_steps(step):
    def layer(x, t):
        states, ys = [t[name] for name in ("src_state", "src_cell") if name in t], []
        for index, row in enumerate(x):
            gates = torch.einsum("ni,igh->gnh", row, t["weights"])
            gates = gates + t["bias"][: len(gates), None]
            heed = 1 - t["attention"][index] if "attention" in t else 1
            states = step(t, gates, heed, *states)
            ys.append(states[0])
        return torch.stack(ys), *states

    return layer


def shares(t, h):
    return torch.einsum("ni,igh->gnh", h, t["state_weights"])


def vanilla(activation):
    return lambda t, gates, _, h: [activation(gates[0] + shares(t, h)[0])]


def peephole_lstm(t, gates, _, h, c):
    i, f, g, o = gates + shares(t, h)
    peep = t["peephole"]
    c = (f + peep[1] * c).sigmoid() * c + (i + peep[0] * c).sigmoid() * g.tanh()
    return [(o + peep[2] * c).sigmoid() * c.tanh(), c]


def gru(t, gates, heed, h):
    u, r, _ = (gates + shares(t, h)).sigmoid()
    return [torch.lerp((gates[2] + shares(t, r * h)[2]).tanh(), h, heed * u)]


def lbr_gru(t, gates, heed, h):
    u, r, _ = (gates + shares(t, h)).sigmoid()
    return [torch.lerp((gates[2] + r * (shares(t, h)[2] + t["bias"][3])).tanh(), h, heed * u)]


def network(layer, direction, t):
    layers, directions = t["weights"].shape[:2]
    xs, ends = [t["src"]] * directions, []
    for level, side in itertools.product(range(layers), range(directions)):
        dims = [0] if side or direction == "right2left" else []
        own = {
            name: value.flip(dims) if value.dim() == 3 else value[level, side]
            for name, value in t.items()
        }
        y, *states = layer(xs[side].flip(dims), own)
        xs[side] = y.flip(dims)
        ends.append(states)
    dst = sum(xs) if direction == "sum" else torch.cat(xs, 2)
    last = [
        torch.stack(each).unflatten(0, (layers, directions)) for each in zip(*ends, strict=True)
    ]
    return dict(zip(OUTPUTS, (dst, *last), strict=False))


def compare(layer, options, direction):
    for prop in ("FWD_I", "BWD_DW"):
        case = Case(f"--rnn --prop={prop} --direction={direction} --tag=abc:abcde:abc {options}")
        t = {name: case.input(name).requires_grad_() for name in INPUTS if name in case.fields}
        outputs = network(layer, direction, t)
        if prop == "FWD_I":
            for name, value in outputs.items():
                case.expect(name, value)
            continue
        sum(
            (value * case.input(f"diff_{name}")).sum() for name, value in outputs.items()
        ).backward()
        for name, value in t.items():  # an output starts as zeros, unless it is added to
            case.expect(f"diff_{name}", value.grad + case.input(f"diff_{name}"))


class Cells(unittest.TestCase):
    def test_modules(self):
        def relu(*sizes, **options):
            return torch.nn.RNN(*sizes, nonlinearity="relu", **options)

        for (module, options), direction in itertools.product(
            (
                (torch.nn.RNN, "--activation=TANH --flags=BO l2t4mb3sic5"),
                (relu, "--activation=RELU --alpha=0 --flags=B t4mb3sic5slc2"),
                (torch.nn.LSTM, "--alg=VANILLA_LSTM --flags=B l2t4mb3sic5"),
                (
                    torch.nn.LSTM,
                    "--alg=VANILLA_LSTM --flags=BO --with-projection=true t4sic3dhc7dic3",
                ),
                (torch.nn.GRU, "--alg=LBR_GRU --flags=RBO l2t4mb3sic5"),
            ),
            ("left2right", "right2left", "concat", "sum"),
        ):
            compare(by_module(module), options, direction)

    def test_other_cells(self):
        for step, options, direction in (
            (vanilla(torch.sigmoid), "--activation=LOGISTIC t1mb3sic5dhc7", "sum"),
            (vanilla(torch.nn.LeakyReLU(0.25)), "--alpha=0.25 l2t4mb3sic5", "left2right"),
            (peephole_lstm, "--alg=VANILLA_LSTM --with-peephole=true l2t4mb3sic5", "concat"),
            (gru, "--alg=VANILLA_GRU l2t4mb3sic5", "sum"),
            (lbr_gru, "--alg=LBR_GRU l2t4mb3sic5", "concat"),
            (gru, "--alg=VANILLA_AUGRU t4mb3sic5slc2", "left2right"),
            (lbr_gru, "--alg=LBR_AUGRU t4mb3sic5slc2", "right2left"),
        ):
            compare(by_steps(step), options, direction)


if __name__ == "__main__":
    unittest.main()
