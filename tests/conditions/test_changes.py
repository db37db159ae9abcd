"""Each change against SciPy, Pillow, scikit-image or a case worked by hand."""

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from scipy import ndimage
from skimage import data, transform

from dxnb import Domain
from dxnb.conditions.conditions import Conditions

BYTES = Domain(0, 255, levels=256)
RATE = 8000
SOUND = Domain(-1, 1, sample_rate=RATE)
TIMES = np.arange(RATE) / RATE
PHOTO = data.astronaut()[40:130, 170:290]


@pytest.fixture(params=[np.s_[:], np.s_[30:57, 40:72]], ids=["large", "small"])
def image(request):
    return PHOTO[request.param] / 255


def changed(x, domain=None, **cause):
    return Conditions().apply(x, cause, domain=domain or Domain(0, 1))


def same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=3e-5)


def tone(hertz, times=TIMES):
    return 0.25 * np.sin(2 * np.pi * hertz * times)


@pytest.mark.parametrize("degrees", [-9, 33.5, 180])
def test_rotate(image, degrees):
    same(changed(image, rotate=degrees), ndimage.rotate(image, degrees, reshape=False, order=1, mode="nearest"))


def test_a_quarter_turn_is_anticlockwise():
    assert np.array_equal(changed(PHOTO[:, :90], BYTES, rotate=90), np.rot90(PHOTO[:, :90]))


@pytest.mark.parametrize("by", [(2, 0), (-1.25, 3.5)])
def test_shift(image, by):
    same(changed(image, shift=by), ndimage.shift(image, (*by, 0), order=1, mode="nearest"))


@pytest.mark.parametrize(
    ("rotate", "shear", "zoom", "shift"), [(0, 0, 0.2, (0, 0)), (0, 12, 0, (0, 0)), (7, -10, -0.15, (1.5, -2))]
)
def test_the_geometric_changes_shear_zoom_turn_and_then_shift(image, rotate, shear, zoom, shift):
    centre = (np.array(image.shape[1::-1]) - 1) / 2  # scikit-image counts (right, down).
    Affine = transform.AffineTransform
    move = Affine(translation=-centre) + Affine(shear=np.radians(shear)) + Affine(scale=1 + zoom)
    move = move + Affine(rotation=-np.radians(rotate)) + Affine(translation=centre + shift[::-1])
    expected = transform.warp(image, move.inverse, order=1, mode="edge")
    same(changed(image, rotate=rotate, shear=shear, zoom=zoom, shift=shift), expected)


@pytest.mark.parametrize("sigma", [0.3, 1, 9])
def test_blur(image, sigma):
    same(changed(image, blur=sigma), ndimage.gaussian_filter(image, (sigma, sigma, 0)))


def test_motion(image):
    same(changed(image, motion=4), ndimage.uniform_filter1d(image, 5, axis=1))
    same(changed(image, motion=1), ndimage.correlate1d(image, [0.25, 0.5, 0.25], axis=1))


@pytest.mark.parametrize("levels", [-51, 20])
def test_brightness(levels):
    expected = Image.fromarray(PHOTO).point(lambda value: min(max(value + levels, 0), 255))
    assert np.array_equal(changed(PHOTO, BYTES, brightness=levels / 255), expected)


@pytest.mark.parametrize("gain", [-0.6, 0.4])
def test_contrast(gain):
    grey = PHOTO[..., 1]
    expected = np.asarray(ImageEnhance.Contrast(Image.fromarray(grey)).enhance(1 + gain), int)
    assert np.abs(changed(grey, BYTES, contrast=gain) - expected).max() <= 1  # Pillow rounds down.


@pytest.mark.parametrize("pixels", [PHOTO, PHOTO[..., 0]], ids=["colour", "grey"])
def test_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=30)
    assert np.array_equal(changed(pixels, BYTES, jpeg=30), Image.open(file))


def test_noise_has_the_stated_size_and_a_pattern_for_each_input():
    greys = np.stack([np.full((100, 100, 3), level) for level in (0.4, 0.5)])
    noise = (changed(greys, noise=0.05) - greys).reshape(2, -1)
    np.testing.assert_allclose(noise.std(1), 0.05, rtol=0.02)
    assert np.abs(noise.mean(1)).max() < 0.002
    assert abs(np.corrcoef(noise)[0, 1]) < 0.03


def test_fog_blends_smoothly_with_white(image):
    dark = image / 2
    white = (changed(dark, fog=0.4) - dark) / (1 - dark)
    assert 0.2 - 1e-5 < white.min() < white.max() - 0.05 < 0.35 + 1e-5
    same(np.ptp(white, axis=2), 0)
    assert np.abs(np.diff(white, axis=0)).max() < 0.05


def test_the_light_and_the_blur_follow_the_geometry(image):
    expected = ndimage.gaussian_filter(ndimage.rotate(image, 5, reshape=False, order=1, mode="nearest"), (1, 1, 0))
    expected = np.clip(expected.mean() + 1.3 * (expected - expected.mean()) - 0.1, 0, 1)
    same(changed(image, brightness=-0.1, contrast=0.3, blur=1, rotate=5), expected)


def test_every_layout_and_range_gets_the_same_change(image):
    cause = {"rotate": 8, "blur": 0.7, "fog": 0.2, "noise": 0.03, "contrast": 0.2}
    expected = changed(image, **cause)
    same(changed(image.transpose(2, 0, 1)[None], **cause)[0].transpose(1, 2, 0), expected)
    low, span = np.array([-2.1, -2.0, -1.8]), np.array([4.4, 4.5, 4.3])
    same((changed(low + span * image, Domain(low, low + span), **cause) - low) / span, expected)


def test_gain_clip_and_shift():
    clip = tone(200)
    same(changed(clip, SOUND, gain=20 * np.log10(2)), 2 * clip)
    same(changed(clip, SOUND, clip=0.6), np.clip(clip, -0.1, 0.1))
    same(changed(clip, SOUND, shift=0.011), ndimage.shift(clip, 88, order=0))
    same(changed(clip, SOUND, shift=-0.011), ndimage.shift(clip, -88, order=0))


@pytest.mark.parametrize("faster", [-0.2, 0.1])
def test_speed(faster):
    expected = ndimage.map_coordinates(tone(50), [np.arange(RATE) * (1 + faster)], order=1)
    same(changed(tone(50), SOUND, speed=faster), expected)
    np.testing.assert_allclose(expected[:7000], tone(50 * (1 + faster))[:7000], atol=1e-4)


@pytest.mark.parametrize("hertz", [200, 1000, 2000])
def test_muffle_has_a_butterworth_filters_response(hertz):
    ratio = np.tan(np.pi * hertz / RATE) / np.tan(np.pi * 1000 / RATE)
    kept = changed(tone(hertz), SOUND, muffle=1000)[4000:].std() / tone(hertz).std()
    assert kept == pytest.approx((1 + ratio**8) ** -0.5, rel=1e-3)


def test_audio_noise_is_a_share_of_the_clips_own_size():
    clip = tone(200)
    assert (changed(clip, SOUND, noise=0.1) - clip).std() == pytest.approx(0.1 * clip.std(), rel=0.03)


def test_stereo_and_unsigned_audio():
    stereo = np.stack([tone(200), tone(300)], 1)
    same(changed(stereo, SOUND, speed=0.1, muffle=900)[:, 1], changed(tone(300), SOUND, speed=0.1, muffle=900))
    same(changed(1 + tone(200), Domain(0, 2, sample_rate=RATE), gain=-20), 1 + tone(200) / 10)
