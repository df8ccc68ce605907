"""Networks of the same size in a plain PyTorch loop.

PyTorch's built-in layers are used, as its users would. They know only tanh, and the GRU applies its
reset gate after the product, so the work matches ours but the numbers do not.
"""

import copy
import math

import numpy as np
import torch

from nowcast_pipeline.models.recurrent import Architecture, Training

torch.set_num_threads(1)


class Network(torch.nn.Module):
    def __init__(self, architecture: Architecture, features: int) -> None:
        super().__init__()
        layer = torch.nn.LSTM if architecture.cell == "lstm" else torch.nn.GRU
        sizes = zip((features, *architecture.units), architecture.units, strict=False)
        self.layers = torch.nn.ModuleList(layer(inputs, units, batch_first=True) for inputs, units in sizes)
        self.dropouts = torch.nn.ModuleList(map(torch.nn.Dropout, architecture.dropout))
        self.head = torch.nn.Linear(architecture.units[-1], 1)

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        for layer, dropout in zip(self.layers, self.dropouts, strict=True):
            signal = layer(signal)[0]
            signal = dropout(signal[:, -1] if layer is self.layers[-1] else signal)
        return self.head(signal)[:, 0]


def fit_torch(
    architecture: Architecture, training: Training, inputs: np.ndarray, labels: np.ndarray, seed: int
) -> Network:
    """Train one network: full batch, all epochs, the best one on the validation samples kept."""
    torch.manual_seed(seed)
    network = Network(architecture, inputs.shape[2])
    optimiser = torch.optim.Adam(network.parameters(), training.learning_rate)
    windows, targets = (torch.tensor(array, dtype=torch.float32) for array in (inputs, labels))
    fitted = training.fitted_samples(len(labels))
    best_loss, best = math.inf, network.state_dict()
    for _ in range(training.epochs):
        network.train()
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(windows[:fitted]), targets[:fitted]).backward()
        optimiser.step()
        network.eval()
        with torch.no_grad():
            loss = torch.nn.functional.mse_loss(network(windows[fitted:]), targets[fitted:]).item()
        if loss < best_loss:
            best_loss, best = loss, copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
    return network
