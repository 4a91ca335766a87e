"""Gives the base classes of data modules and samplers, or empty ones where Lightning is not installed.

An install for exports has no torch. It trains nothing, but `pairzoo evaluate` reads its pairs through a data module.
"""

from typing import TYPE_CHECKING, Generic, TypeVar

__all__ = ["DistributedSampler", "LightningDataModule"]

try:
    from lightning.pytorch import LightningDataModule
    from torch.utils.data import DistributedSampler
except ModuleNotFoundError:
    if not TYPE_CHECKING:

        class LightningDataModule:
            pass

        class DistributedSampler(Generic[TypeVar("Batch")]):
            pass
