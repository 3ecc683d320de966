"""The Keras model of an architecture. It holds no state: each call brings its own weights."""

from typing import Any

import numpy as np

from pmmbridge.arrays import Floats
from pmmbridge.learners.networks.architectures import Architecture
from pmmbridge.learners.networks.backend import CPU, keras, tf

_ACTIVATIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "selu": lambda z: 1.05070099 * (np.maximum(z, 0) + 1.67326324 * np.expm1(np.minimum(z, 0))),
}


def build(architecture: Architecture, inputs: int) -> Any:
    """A model whose output is y, or its logit.

    Every initialiser and dropout layer has a seed, or Keras would draw one from `random`.
    """
    layers, initializers = keras.layers, keras.initializers
    selu = architecture.activation == "selu"
    hidden = initializers.LecunNormal if selu else initializers.GlorotUniform

    def dense(width: int, activation: str | None = None, initializer: Any = hidden) -> Any:
        return layers.Dense(
            width, activation, kernel_initializer=initializer(seed=0), dtype="float32"
        )

    stack = [keras.Input((inputs,), dtype="float32")]
    with tf.device(CPU):
        for width in architecture.widths:
            stack.append(dense(width, architecture.activation))
            if architecture.dropout:
                # Not AlphaDropout, even for SELU: it shrinks the signal during training only,
                # which distorts a regression's predictions.
                stack.append(layers.Dropout(architecture.dropout, seed=len(stack), dtype="float32"))
        if architecture.linear_width:
            stack.append(dense(architecture.linear_width))
        return keras.Sequential([*stack, dense(1, initializer=initializers.GlorotNormal)])


def starting_state(model: Any, seed: int) -> tuple[list[Any], list[Any]]:
    """Fresh weights from the model's own initialisers, and a generator for each dropout layer."""
    random = np.random.default_rng(seed)
    weights = []
    with tf.device(CPU):
        for layer in model.layers:
            if layer.weights:
                initializer = type(layer.kernel_initializer)(seed=int(random.integers(2**31)))
                weights.append(initializer(layer.kernel.shape, "float32"))
                weights.append(tf.zeros(layer.bias.shape))
        generators = [
            tf.constant([random.integers(2**31), 0], generator.dtype)
            for generator in model.non_trainable_variables
        ]
    return weights, generators


def last_hidden(architecture: Architecture, weights: list[Floats], z: Floats) -> Floats:
    """The trained model's last hidden layer, without dropout.

    In NumPy, because TensorFlow's large matrix products vary with the number of cores.
    """
    for place in range(len(weights) // 2 - 1):
        z = z @ weights[2 * place] + weights[2 * place + 1]
        if place < len(architecture.widths):
            z = _ACTIVATIONS[architecture.activation](z)
    return z
