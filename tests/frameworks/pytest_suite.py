"""A PyTorch suite with three guilty tests among many correct ones. tests/test_pytest_plugin.py runs it."""

import pytest
import torch
from cuda.bindings import driver


def double_on_another_stream(values, waits):
    side = torch.cuda.Stream()
    if waits:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        values.mul_(2)
    torch.cuda.synchronize()


@pytest.fixture(scope="module")
def model():
    return torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1)).cuda()


def test_race():
    double_on_another_stream(torch.full((1 << 16,), 3.0, device="cuda"), waits=False)


@pytest.mark.parametrize("size", range(1, 41))
def test_streams(size):
    values = torch.full((size << 10,), 3.0, device="cuda")
    double_on_another_stream(values, waits=True)
    assert values.sum().item() == 6 * (size << 10)


def test_race_in_backward():
    """The hook runs on PyTorch's autograd thread."""
    weights = torch.ones(1 << 16, device="cuda", requires_grad=True)
    weights.register_hook(lambda gradient: double_on_another_stream(torch.full_like(gradient, 3.0), waits=False))
    (weights * 2).sum().backward()


@pytest.mark.parametrize("batch", range(1, 41))
def test_training_step(model, batch):
    model.zero_grad()
    model(torch.randn(batch, 32, device="cuda")).sum().backward()
    assert model[2].bias.grad.item() == batch


def test_leak():
    torch.zeros(1, device="cuda")
    assert driver.cuMemAlloc(1 << 20)[0] == 0


@pytest.mark.parametrize("size", range(1, 41))
def test_own_allocation(size):
    torch.zeros(1, device="cuda")
    _, block = driver.cuMemAlloc(size << 10)
    assert driver.cuMemFree(block) == (0,)
