"""GPT-2 continues a prompt, greedily, with a KV cache.

PyTorch only holds the arrays and looks up the embeddings: Brazen does the rest.

    python examples/gpt2.py "Computers will one day"
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer

import brazen

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


class Gpt2:
    def __init__(self, folder: Path, device: str, dtype: torch.dtype) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        self.path = folder / "model.safetensors"
        try:
            stored = load_file(self.path)
        except SafetensorError as error:
            raise ValueError(f"{self.path} is truncated or damaged: {error}") from error
        # Copies, since a file need not align its tensors even to their elements.
        self.weights = {
            name.removeprefix("transformer."): tensor.to(device, dtype, copy=True)
            for name, tensor in stored.items()
        }
        self.width, self.heads = self.config["n_embd"], self.config["n_head"]
        # For each layer and position, its key and then its value.
        cache_shape = (self.config["n_layer"], self.config["n_positions"], 2 * self.width)
        self.cache = torch.empty(cache_shape, device=device, dtype=dtype)
        self.token_ids = torch.arange(self.config["vocab_size"], device=device, dtype=torch.int32)

    def weight(self, name: str) -> torch.Tensor:
        if name not in self.weights:
            raise ValueError(f"{self.path} has no tensor {name}")
        return self.weights[name]

    def layer(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self.weight(f"{name}.weight"), self.weight(f"{name}.bias")

    def norm(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return brazen.layer_norm(x, *self.layer(name), epsilon=self.config["layer_norm_epsilon"])

    def linear(self, x: torch.Tensor, name: str, post_ops: brazen.PostOps) -> torch.Tensor:
        weights, bias = self.layer(name)
        return brazen.matmul(x, weights, bias=bias, post_ops=post_ops)

    def by_head(self, x: torch.Tensor) -> torch.Tensor:
        return x.view(1, len(x), self.heads, -1).transpose(1, 2)

    def block(self, x: torch.Tensor, layer: int, new: slice, length: torch.Tensor) -> torch.Tensor:
        name, cache, width = f"h.{layer}", self.cache[layer], self.width
        y = self.norm(x, f"{name}.ln_1")
        weights, bias = self.layer(f"{name}.attn.c_attn")
        query = brazen.matmul(y, weights[:, :width], bias=bias[:width])
        brazen.matmul(y, weights[:, width:], bias=bias[width:], out=cache[new])
        # The cache keeps its shape, so one primitive serves every step.
        views = map(self.by_head, (query, cache[:, :width], cache[:, width:]))
        brazen.attention(*views, key_lengths=length, causal="bottom_right", out=self.by_head(y))
        x = self.linear(y, f"{name}.attn.c_proj", [("add", x)])

        y = self.linear(self.norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc", ["gelu_tanh"])
        return self.linear(y, f"{name}.mlp.c_proj", [("add", x)])

    def logits(self, tokens: list[int], start: int) -> torch.Tensor:
        """For the token after these, which follow the first `start` in the cache."""
        new, embeddings = slice(start, start + len(tokens)), self.weight("wte.weight")
        length = torch.tensor([new.stop], dtype=torch.int32, device=self.cache.device)
        x = brazen.binary(embeddings[tokens], "add", self.weight("wpe.weight")[new])
        for layer in range(len(self.cache)):
            x = self.block(x, layer, new, length)
        return brazen.matmul(self.norm(x[-1:], "ln_f"), embeddings.T, dtype="f32")

    def likeliest(self, logits: torch.Tensor) -> int:
        """Moves the id of every token that is not the best past the last, then takes the least."""
        best = brazen.reduction(logits, "max")
        past = len(self.token_ids)
        ids = brazen.binary(logits, "lt", best, post_ops=[("mul", past), ("add", self.token_ids)])
        return int(brazen.reduction(ids, "min").item())

    def generate(self, prompt: list[int], count: int) -> Iterator[int]:
        room = self.config["n_positions"] - len(prompt)
        if not prompt or not 0 <= count <= room:
            raise ValueError(
                f"the prompt has {len(prompt)} tokens and {count} are to follow; the model needs "
                f"at least one, and has room for {self.config['n_positions']}"
            )
        tokens, start = prompt, 0
        for _ in range(count):
            token = self.likeliest(self.logits(tokens, start))
            if token == self.config.get("eos_token_id"):
                return
            yield token
            tokens, start = [token], start + len(tokens)


def model_folder(model: str) -> Path:
    files = ["config.json", "model.safetensors", "tokenizer.json"]
    return Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=files))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("prompt")
    parser.add_argument(
        "--model", default="openai-community/gpt2", help="a folder, or a hub's name"
    )
    parser.add_argument("--tokens", type=int, default=50)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--dtype", choices=DTYPES, default="f32")
    options = parser.parse_args()
    try:
        folder = model_folder(options.model)
        model = Gpt2(folder, options.device, DTYPES[options.dtype])
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
        tokens = list(model.generate(tokenizer.encode(options.prompt).ids, options.tokens))
    except (OSError, ValueError, brazen.Error) as error:
        sys.exit(f"gpt2.py: {error}")
    print(options.prompt + tokenizer.decode(tokens))


if __name__ == "__main__":
    main()
