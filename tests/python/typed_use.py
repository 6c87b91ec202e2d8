"""Read by mypy, never run: a result has its source's type, and a wrong argument is an error."""

from typing import assert_type

import brazen


class Matrix:
    def __dlpack__(self, *, stream: int | None = None) -> object: ...


def use(x: Matrix) -> None:
    quantised = brazen.Quantised(x, brazen.Quantised(x, dtype="e8m0"), 8)
    assert_type(brazen.matmul(x, quantised, post_ops=["relu", ("add", x), ("clip", 0, 6)]), Matrix)
    assert_type(brazen.reorder(quantised), Matrix)
    assert_type(brazen.concat([x, x], out=quantised), Matrix)
    brazen.matmul(x, [1])  # type: ignore[arg-type]
    brazen.eltwise(x, "gelu")  # type: ignore[arg-type]
