"""The settings that every run has, whatever its task and routine."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from .options import Count, Options
from .ranges import Range

MOST_EPISODES = 10**7


class Training(Options):
    seed: int = Field(0, ge=0, lt=2**63)
    """Seeds the weights, the training episodes and the actions."""
    steps: Count = Field(1_000_000, ge=1, le=10**12)
    """Joint environment steps of the full budget, such as 20000, 300k or 5M."""
    budget: Literal["10%", "100%"] = "100%"
    """The share of the steps to train for, with every schedule fitted into it."""
    envs: int = Field(128, ge=1, le=65_536)
    """Episodes played at once, over all ranks."""
    rollout: int = Field(32, ge=1, le=10_000)
    """Steps of each environment between updates."""
    epochs: int = Field(2, ge=1, le=1000)
    """Passes over each rollout."""
    minibatches: int = Field(4, ge=1)
    """Groups of whole sequences in each pass."""
    lr: Annotated[float, Range(3e-4, 1e-2, log=True)] = Field(2e-3, gt=0)
    """Adam's rate. It falls linearly to 0 over the run."""
    max_grad_norm: float = Field(0.5, gt=0)
    """The gradient is scaled down to this length."""
    gamma: float = Field(0.99, ge=0, le=1)
    """Discount."""
    gae_lambda: float = Field(0.95, ge=0, le=1)
    """The λ of generalised advantage estimation."""
    clip: float = Field(0.2, gt=0)
    """PPO's clipping range."""
    anneal_clip: bool = False
    """Let the clipping range fall linearly to 0 over each stage."""
    value_weight: float = Field(0.5, ge=0)
    """Weight of the value loss."""
    entropy_weight: float = Field(0.01, ge=0)
    """Weight of the entropy bonus."""
    init_from: Path | None = None
    """A finished run whose weights to start from."""

    @property
    def budget_steps(self) -> int:
        return self.steps if self.budget == "100%" else -(-self.steps // 10)


class Model(Options):
    encoder: str = "mlp"
    """The network that reads observations; `bench list` names them."""
    width: int = Field(128, ge=1, le=8192)
    """Size of the hidden layers and of the recurrent state."""
    layers: int = Field(2, ge=1, le=16)
    """Hidden layers of the `mlp` encoder and of a central critic."""
    embedding: int = Field(8, ge=1, le=4096)
    """Size of a symbol's embedding."""
    core: Literal["gru", "lstm", "none"] = "gru"
    """The recurrence. With none, the encoder's last layer gives the outputs."""
    critic: Literal["shared", "central"] = "shared"
    """A central critic is a network of its own on the task's privileged features."""
    pretrained: str = "timm/resnet18.a1_in1k"
    """For `frozen-resnet18`: a Hugging Face model, or a local .safetensors file."""


class Evaluation(Options):
    test_episodes: int = Field(1000, ge=0, le=MOST_EPISODES)
    """Test episodes played at 10% and 100% of the steps. With 0 the test split is not touched."""
    val_episodes: int = Field(200, ge=1, le=MOST_EPISODES)
    """Validation episodes for each point of the curve."""
    val_points: int = Field(10, ge=0, le=1000)
    """Evenly spaced points on the validation curve. It always has those at 10% and 100%."""


class Execution(Options):
    """Where and how a run is carried out. None of this is part of its identity."""

    out: Path = Path("runs")
    """The folder that holds runs."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the networks run."""
    threads: int | None = Field(None, ge=1, le=1024)
    """Threads to compute with: by default up to two, or one a core if the task gives images."""
    checkpoint_seconds: float | None = Field(None, ge=0)
    """Time between checkpoints: by default 10, and up to 600 if they are slow to write."""
    tensorboard: bool = False
    """Also write the curves for TensorBoard."""
