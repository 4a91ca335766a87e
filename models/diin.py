"""DIIN (Gong et al., 2018) reads the products of all pairs of word vectors with a DenseNet.

In shapes, B is the number of pairs, Ta and Tb are the padded lengths of the two texts, and D is the width of a word.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairzoo import Matcher, MatcherOutput, PairBatch, Schema
from pairzoo.errors import require, require_positive

from .encoders import word_encoder
from .layers.attention import masked_softmax
from .layers.characters import CharacterCNN
from .layers.highway import Highway
from .layers.sides import stacked, unstacked

_BLOCKS = 3


class DIIN(Matcher):
    """The densely interactive inference network. Its dropout and its L2 penalty both grow with the training step."""

    reads_spelling = True
    stand_ins = ("DIIN's exact-match feature compares lower-cased words here. The authors' uses stems and WordNet.",)

    def __init__(
        self,
        schema: Schema,
        encoder: str = "spacy",
        hidden: int | None = None,
        character_hidden: int = 100,
        scale_down: float = 0.3,
        dense_layers: int = 8,
        growth: int = 20,
    ) -> None:
        """
        Args:
            encoder: The source of the word vectors. It is `spacy`, a vector file, a torchtext name or a Hugging Face
                model.
            hidden: The width of the highway layers. By default it is that of all of a word's features.
            character_hidden: The number of filters in the convolution over a word's characters.
            scale_down: The number of channels that enter the DenseNet, as a share of the width of the highways.
            dense_layers: The number of convolutions in each of the three dense blocks.
            growth: The number of channels that each of those convolutions adds.
        """
        super().__init__(schema)
        self.encoder, self.tags = word_encoder(encoder, schema), len(schema.inventory.tags)
        features = self.encoder.width + character_hidden + self.tags + 1
        width = features if hidden is None else hidden
        require_positive("model", hidden=width, character_hidden=character_hidden, growth=growth)
        require_positive("model", dense_layers=dense_layers)
        require((channels := int(scale_down * width)) > 0, "--model.scale_down leaves no channel. Give a larger share.")
        self.characters = CharacterCNN(character_hidden)
        self.highways = nn.Sequential(Highway(features, width), Highway(width, width))
        self.attend_a, self.attend_b = _SelfAttention(width), _SelfAttention(width)
        self.scale_down = nn.Linear(width, channels)
        self.blocks = nn.ModuleList()
        for _ in range(_BLOCKS):
            self.blocks.append(block := DenseBlock(channels, dense_layers, growth))
            channels = block.outputs
        self.side = math.ceil(schema.max_words / 2**_BLOCKS)
        self.output = nn.Linear(channels * self.side**2, schema.task.outputs)

    def forward(self, batch: PairBatch) -> MatcherOutput:
        encoded, dropout = self.encoder(batch), 1 - 0.977 ** (self.global_step / 10_000)
        tags = F.one_hot(stacked(batch.a.tags, batch.b.tags), self.tags)
        is_shared = stacked(batch.features["is_shared_a"], batch.features["is_shared_b"])[..., None]
        words = stacked(encoded.a, encoded.b)
        words = torch.cat([words, *(x.to(words.dtype) for x in (self.characters(batch), tags, is_shared))], -1)
        a, b = unstacked(self.highways(F.dropout(words, dropout, self.training)), batch)
        a, b = self.attend_a(a, batch.a.mask), self.attend_b(b, batch.b.mask)
        interactions = F.dropout(a[:, :, None] * b[:, None], dropout, self.training)  # [B, Ta, Tb, D]
        image, mask = self.scale_down(interactions).permute(0, 3, 1, 2), batch.cells[:, None]
        for block in self.blocks:
            image, mask = block(image, mask)
        square = F.pad(image, (0, self.side - image.shape[3], 0, self.side - image.shape[2]))
        return MatcherOutput({"match": self.output(square.flatten(1))}, self._penalties() if self.training else {})

    def _penalties(self) -> dict[str, Tensor]:
        """Return the loss that ties the two texts' attention layers together, and the L2 penalty on all matrices."""
        twins = zip(self.attend_a.parameters(), self.attend_b.parameters(), strict=True)
        matrices = [x for x in self.parameter_groups()[0]["params"] if x.dim() > 1]
        ramp = 1 / (1 + math.exp(-8 * (self.global_step - 50_000) / 50_000))
        return {
            "tying": 1e-3 / 2 * torch.stack([(x - y).square().sum() for x, y in twins]).sum(),
            "l2": 9e-5 * ramp / 2 * torch.stack([x.square().sum() for x in matrices]).sum(),
        }


class _SelfAttention(nn.Module):
    """A layer in which each word attends to its own text, and a fuse gate mixes the result into the word."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The score is w·[p_i; p_j; p_i ⊙ p_j]. Its term for p_i alone would cancel in the softmax over j.
        self.score = nn.Parameter(torch.empty(2, width).uniform_(-(width**-0.5), width**-0.5))
        self.fuse = nn.Linear(2 * width, 3 * width)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        attended = masked_softmax((self.score[0] + self.score[1] * words) @ words.mT, mask[:, None]) @ words
        keep, write, new = self.fuse(torch.cat([words, attended], -1)).chunk(3, -1)
        return keep.sigmoid() * words + write.sigmoid() * new.tanh()


class DenseBlock(nn.Module):
    """Densely joined 3×3 convolutions, a linear map to half of their channels, and 2×2 max-pooling.

    The padding is masked at every layer, so only the area that a batch needs is computed, and not the whole square.
    """

    def __init__(self, channels: int, layers: int, growth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(channels + n * growth, growth, 3, padding=1) for n in range(layers))
        self.outputs = (channels + layers * growth) // 2
        self.transition = nn.Conv2d(channels + layers * growth, self.outputs, 1)

    def forward(self, image: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Map an image [B, channels, Ta, Tb] and its mask [B, 1, Ta, Tb] to the same of half the size."""
        image = image * mask
        for layer in self.layers:
            image = torch.cat([image, layer(image).relu() * mask], 1)
        image = self.transition(image)
        pooled = F.max_pool2d(image.masked_fill(~mask, torch.finfo(image.dtype).min), 2, ceil_mode=True)
        return pooled.masked_fill(~(mask := mask[..., ::2, ::2]), 0), mask
