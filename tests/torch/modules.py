"""Small PyTorch models of the kinds that people have, and their neurons as plain forward hooks give them."""

import collections
import copy

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch: python run.py --torch test")
nn, F = torch.nn, torch.nn.functional

PICTURES = np.random.default_rng(0).uniform(size=(12, 3, 8, 8)).astype(np.float32)
CLASSES = np.arange(12) % 3


class Cnn(nn.Module):
    """With batch norm, dropout, one in-place ReLU that is used twice, a residual sum in place, and F.relu."""

    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(3, 4, 3), nn.Conv2d(4, 4, 3, padding=1)
        self.norm, self.relu, self.dropout = nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout(0.3)
        self.hidden, self.out = nn.Linear(144, 6), nn.Linear(6, 3)
        with torch.no_grad():
            self.norm.weight.copy_(torch.tensor([1.5, -2, 0.5, 0]))
            self.norm.running_mean.copy_(torch.tensor([0.1, -0.2, 0, 0.3]))

    def forward(self, x):
        x = self.relu(self.conv1(x))
        block = self.norm(self.conv2(x))
        block += x
        return self.out(self.dropout(F.relu(self.hidden(self.relu(block).flatten(1)))))


class Lstm(nn.Module):
    """Its steps come first, as by default. With `lengths`, they are packed."""

    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.out = nn.Embedding(10, 4), nn.LSTM(4, 5), nn.Linear(5, 3)

    def forward(self, tokens, lengths=None):
        steps = self.embedding(tokens).transpose(0, 1)
        if lengths is None:
            return self.out(self.lstm(steps)[0][-1])
        packed = nn.utils.rnn.pack_padded_sequence(steps, lengths.cpu(), enforce_sorted=False)
        return self.out(nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0])[0].sum(0))


def on(device, x):
    return {name: on(device, part) for name, part in x.items()} if isinstance(x, dict) else torch.tensor(x).to(device)


def outputs_of(model, x, device):
    """Each module's outputs on a copy of the model in evaluation mode, by key."""
    seen, twin = collections.defaultdict(list), copy.deepcopy(model).eval()

    def keep(key):
        def hook(module, args, output):
            first = output[0] if isinstance(output, tuple) else output
            if isinstance(first, torch.Tensor):
                seen[key].append(first.detach().float().cpu().numpy().copy())

        return hook

    for name, module in twin.named_modules():
        module.register_forward_hook(keep(name.replace(".", "/")))
    twin(**on(device, x)) if isinstance(x, dict) else twin(on(device, x))
    return seen


def predicted(model, x, device):
    return outputs_of(model, x, device)[""][0].argmax(1)


def everything_of(model):
    """All that dxnb could leave changed in a model."""

    def listed(tensor):
        return None if tensor is None else (tensor.tolist(), tensor.requires_grad, tensor.dtype)

    return (
        [(module.training, sorted(vars(module)), len(module._forward_hooks)) for module in model.modules()],
        [(listed(weight), listed(weight.grad)) for weight in model.parameters()],
        list(map(listed, model.buffers())),
        (torch.is_grad_enabled(), torch.backends.cudnn.enabled, torch.overrides.has_torch_function((torch.ones(1),))),
    )
