"""A network with one hidden layer, trained by Adam on any loss whose gradient the caller gives.

scikit-learn's takes neither soft targets nor two kinds of output at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, batches
from kbq.learning.shapes import Axes

# From a batch's rows and their outputs to the gradient of the summed loss by those outputs.
Gradient = Callable[[Ints, Floats], Floats]


@dataclass(frozen=True)
class Hyperparameters:
    hidden: int
    steps: int
    batch: int
    rate: float
    decay: float = 0.0


@stored("network", "inputs", "outputs")
@dataclass(frozen=True)
class Network:
    inner: Annotated[Floats, Axes("inputs", "hidden")]
    inner_bias: Annotated[Floats, Axes("hidden")]
    outer: Annotated[Floats, Axes("hidden", "outputs")]
    outer_bias: Annotated[Floats, Axes("outputs")]

    def __call__(self, inputs: Floats) -> Floats:
        """The last axis of `inputs` holds the features."""
        outputs = self._hidden(inputs.reshape(-1, len(self.inner))) @ self.outer + self.outer_bias
        return np.asarray(outputs).reshape(*inputs.shape[:-1], len(self.outer_bias))

    @classmethod
    def fit(
        cls,
        inputs: Floats,
        start: Floats,
        gradient: Gradient,
        hyperparameters: Hyperparameters,
        seed: int,
    ) -> Self:
        """`start` is what the untrained network answers to every input."""
        generator, width = np.random.default_rng(seed), inputs.shape[-1]
        untrained = cls(
            generator.standard_normal((width, hyperparameters.hidden), np.float32) / width**0.5,
            np.zeros(hyperparameters.hidden, np.float32),
            np.zeros((hyperparameters.hidden, len(start)), np.float32),
            start.astype(np.float32),
        )
        return untrained.trained(inputs, gradient, hyperparameters, seed)

    def trained(
        self, inputs: Floats, gradient: Gradient, hyperparameters: Hyperparameters, seed: int
    ) -> Self:
        """A copy that has gone on learning."""
        generator, width = np.random.default_rng(seed), inputs.shape[-1]
        parts = [part.copy() for part in (self.inner, self.inner_bias, self.outer, self.outer_bias)]
        network, adam = type(self)(*parts), _Adam(parts)
        while adam.steps < hyperparameters.steps:
            order = generator.permutation(len(inputs))
            epoch = list(batches(len(order), hyperparameters.batch))
            for part in epoch[: hyperparameters.steps - adam.steps]:
                rows = order[part]
                flat = inputs[rows].reshape(-1, width).astype(np.float32, copy=False)
                hidden = network._hidden(flat)
                outputs = hidden @ network.outer + network.outer_bias
                shaped = outputs.reshape(len(rows), *inputs.shape[1:-1], -1)
                errors = gradient(rows, shaped).reshape(outputs.shape) / len(rows)
                back = errors @ network.outer.T
                back *= hidden > 0
                gradients = [flat.T @ back, back.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]
                left = 1 - adam.steps / hyperparameters.steps
                adam.step(
                    gradients, hyperparameters.rate * min(1, 1.5 * left), hyperparameters.decay
                )
        return network

    def _hidden(self, inputs: Floats) -> Floats:
        hidden: Floats = inputs @ self.inner
        hidden += self.inner_bias
        np.maximum(hidden, 0, out=hidden)
        return hidden


class _Adam:
    """With decoupled weight decay (Loshchilov and Hutter, 2019). Updates its arrays in place."""

    def __init__(self, parts: list[Floats]) -> None:
        self.steps = 0
        self._state = [(part, np.zeros_like(part), np.zeros_like(part)) for part in parts]

    def step(self, gradients: list[Floats], rate: float, decay: float) -> None:
        self.steps += 1
        size = rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for (part, mean, square), derivative in zip(self._state, gradients, strict=True):
            # The small terms keep an idle weight's moments from fading into slow denormals.
            mean += 0.1 * (derivative + 1e-20 - mean)
            square += 0.01 * (derivative * derivative + 1e-20 - square)
            if part.ndim == 2:
                part *= 1 - rate * decay
            part -= size * mean / (np.sqrt(square) + 1e-8)
