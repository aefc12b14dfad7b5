"""A model with one half on each device trains to the same loss as on one device."""

import torch
from torch import nn

torch.backends.cudnn.deterministic = True


def train(first, second):
    torch.manual_seed(0)
    front = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU()).to(first)
    back = nn.Sequential(nn.Conv2d(16, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 12 * 12, 10)).to(second)
    images, labels = torch.randn(32, 3, 16, 16).to(first), torch.randint(10, (32,)).to(second)
    optimizer = torch.optim.SGD([*front.parameters(), *back.parameters()], lr=0.05, momentum=0.9)
    losses = []
    for _ in range(5):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(back(front(images).to(second)), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses).tolist()


assert torch.cuda.device_count() == 2
on_one = train("cuda:0", "cuda:0")
assert train("cuda:0", "cuda:1") == on_one
assert train("cuda:1", "cuda:1") == on_one
assert on_one[-1] < on_one[0]
print("losses", on_one)
