"""Prints seeded random problems as a batch file:

    python3 tests/random_cases --kernels=1000 | brazen check --batch=-

A failure's line replays it. Case i of a seed is the same whatever else is asked for.
"""

import argparse
import signal

import layers
import products
from draw import Draw

# The driver, its problems, and how often they are drawn.
FAMILIES = (
    ("matmul", products.matmul, 8),
    ("matmul", products.grouped_matmul, 1),
    ("matmul", products.sparse_matmul, 1),
    ("gated_mlp", products.gated_mlp, 1),
    ("conv", products.conv, 5),
    ("deconv", products.deconv, 2),
    ("ip", products.ip, 1),
    ("sdpa", products.sdpa, 3),
    ("rnn", products.rnn, 1),
    ("eltwise", layers.eltwise, 2),
    ("binary", layers.binary, 2),
    ("reorder", layers.reorder, 3),
    ("prelu", layers.prelu, 1),
    ("sum", layers.sum_of_inputs, 1),
    ("concat", layers.concat, 1),
    ("shuffle", layers.shuffle, 1),
    ("zeropad", layers.zeropad, 1),
    ("softmax", layers.softmax, 2),
    ("lnorm", layers.lnorm, 2),
    ("bnorm", layers.bnorm, 2),
    ("gnorm", layers.gnorm, 2),
    ("reduction", layers.reduction, 2),
    ("pool", layers.pool, 2),
    ("resampling", layers.resampling, 1),
    ("lrn", layers.lrn, 1),
)
TAKE_F64 = {products.matmul, products.conv, products.deconv, layers.eltwise, layers.reorder}
TAKE_F64 |= {layers.zeropad, layers.softmax, layers.lnorm, layers.pool}


def line(families, kernel_seed, shape, elements):
    d = Draw(kernel_seed, ~kernel_seed << 20 ^ shape, elements)
    driver, problem_of = d.pick(*families)
    d.has_f64 = problem_of in TAKE_F64 and d.chance(0.04)
    misalign = d.pick(0, 0, 0, 0, 0, 1, 2, 3)
    # Past the first choice, and past the tuned implementations.
    tuning = d.pick("", "", "", f"choice={d.between(1, 7)}", "impl=generic", "impl=staged")
    problem = problem_of(d)
    return f"--{driver} --reset --misalign={misalign} --tuning={tuning} " + " ".join(
        (*d.options, problem)
    )


def main():
    parser = argparse.ArgumentParser(
        "random_cases", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kernels", type=int, default=1000, help="how many random problems")
    parser.add_argument("--shapes", type=int, default=1, help="how many sizes of each")
    parser.add_argument("--elements", type=int, default=2000, help="in a large tensor, roughly")
    drivers = sorted({driver for driver, _, _ in FAMILIES})
    parser.add_argument("--drivers", nargs="+", choices=drivers, default=drivers, metavar="NAME")
    args = parser.parse_args()

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    families = [(n, f) for n, f, weight in FAMILIES if n in args.drivers for _ in range(weight)]
    for kernel in range(args.kernels):
        for shape in range(args.shapes):
            print(line(families, args.seed << 32 | kernel, shape, args.elements))


main()
