"""One of torchrun's processes in `test_team.py`; or, alone, what they are compared with."""

import sys
from pathlib import Path

import torch
from torch import nn

from stylebench.core.checkpoints import Checkpoints
from stylebench.core.distributed import Distributed
from stylebench.data.dataset import Split
from stylebench.evaluate.predict import predict
from stylebench.spec.training import TrainingSettings
from stylebench.train.loop import Task, Training

group = Distributed.join()
torch.manual_seed(0)
# Batches of 5, 5 and 1: two are split unevenly, and one leaves a process without an image.
data = Split(torch.randint(256, (11, 3, 4, 4)).byte(), torch.arange(11) % 3)
# Without batch norm, whose statistics are each process's own.
model = nn.Sequential(nn.Flatten(), nn.Linear(48, 3))
settings = TrainingSettings(
    epochs=3, batch_size=5, precision="float32", weight_averaging=0.5, label_smoothing=0.1
)
training = Training(Task(model), {}, settings, 3, 0, Checkpoints(Path(), group=group))
training.run(data, lambda: {"test": 0})

seen = []
model.register_forward_hook(lambda _, inputs, __: seen.append(len(inputs[0])))
logits = [predict(model, data.images[:count], group) for count in (11, 1)]
losses = torch.tensor([point.value for point in training.curves])
found = {"weights": model.state_dict(), "logits": logits, "curves": losses, "seen": sum(seen)}
torch.save(found, f"{sys.argv[1]}{group.rank}.pt")
group.leave()
