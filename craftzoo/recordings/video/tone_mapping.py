"""HDR pictures as an ordinary screen shows them, by the curves of ITU-R BT.2100."""

from functools import cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from craftzoo.recordings.resize import Image

_PQ, _HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them
_BT709 = 1  # primaries
_WHITE = 203  # nits of HDR's reference white (BT.2408)
_KNEE = 0.6  # Light up to this share of white is kept, and the rest is compressed.
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (_PQ, _HLG)


def tone_mapped(frame: av.VideoFrame, converter: VideoReformatter) -> Image:
    """An HDR frame as RGB, `(H, W, 3)`. Reference white becomes 232, and highlights lie above."""
    signal = converter.reformat(frame, format="rgb48le", threads=1).to_ndarray()
    light = _linear(frame.color_trc)[np.moveaxis(np.asarray(signal, np.uint16), 2, 0)]  # (3, H, W)
    if frame.color_trc == _HLG:  # from the scene's light to that of a screen of 1,000 nits
        light *= 1000 / _WHITE * np.einsum("c,chw->hw", _LUMINANCE, light) ** 0.2
    if frame.color_primaries != _BT709:
        light = np.einsum("dc,chw->dhw", _BT2020_TO_BT709, light).clip(min=0)
    peak = light.max(axis=0).clip(min=_KNEE)  # One factor for all channels keeps the hue.
    excess = peak - _KNEE
    light *= (_KNEE + excess / (1 + excess / (1 - _KNEE))) / peak
    return np.stack(list(np.rint(255 * light ** (1 / 2.4)).astype(np.uint8)), axis=2)


@cache
def _linear(transfer: int) -> NDArray[np.float32]:
    """The light of each 16-bit signal: for PQ in whites, and for HLG the scene's, up to 1."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.asarray(np.where(signal <= 0.5, signal**2 / 3, bright), np.float32)
    power = signal ** (1 / 78.84375)
    share = ((power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    return np.asarray(10_000 * share / _WHITE, np.float32)
