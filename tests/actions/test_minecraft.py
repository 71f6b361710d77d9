import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from craftzoo.actions.minecraft import KEYS, MINECRAFT, degrees_to_bins
from tests import conformance

CASE = conformance.manifest("actions")
VECTORS = conformance.vectors(CASE)


def test_encodes_as_upstream():
    keys = dict(zip(CASE["keys"], VECTORS["encode_keys"].T, strict=True))

    actions = MINECRAFT.encode(keys | {"camera": VECTORS["encode_degrees"]})

    np.testing.assert_array_equal(actions["buttons"], VECTORS["encode_buttons"])
    np.testing.assert_array_equal(actions["camera"], VECTORS["encode_camera"])
    bins = degrees_to_bins(VECTORS["encode_degrees"])
    np.testing.assert_array_equal(bins, VECTORS["encode_bins"])


def test_decodes_as_upstream():
    action = MINECRAFT.decode({head: VECTORS[f"decode_{head}"] for head in MINECRAFT.heads})

    keys = np.stack([action[key] for key in CASE["keys"]], axis=-1)
    np.testing.assert_array_equal(keys, VECTORS["decode_keys"])
    np.testing.assert_allclose(action["camera"], VECTORS["decode_degrees"], atol=CASE["atol"])


@given(st.sets(st.sampled_from(KEYS)), st.floats(-30, 30), st.floats(-30, 30))
def test_an_encoded_action_survives_a_round_trip(pressed, pitch, yaw):
    encoded = MINECRAFT.encode(dict.fromkeys(pressed, 1) | {"camera": [pitch, yaw]})

    assert MINECRAFT.encode(MINECRAFT.decode(encoded)) == encoded
