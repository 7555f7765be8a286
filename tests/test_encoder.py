import os
import pickle

import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close
from torchvision.models.vgg import cfgs, make_layers
from torchvision.transforms.functional import normalize

from stylebench.errors import StylebenchError
from stylebench.style.pretrained import hub_weights, normalise, pretrained_encoder
from stylebench.style.published import load_published
from stylebench.style.vgg import Encoder, build_decoder


def torchvision_vgg(layout):
    features = make_layers(cfgs[layout])
    for layer in features:
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
            layer.padding_mode = "reflect"
    return nn.ModuleDict({"features": features}).requires_grad_(False)


def assert_same_taps(encoder, vgg, ends):
    images = torch.rand(2, 3, 32, 24)
    standardised = normalize(images, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    for tap, end in zip(encoder(images), ends, strict=True):
        assert_close(tap, vgg.features[:end](standardised), atol=1e-3, rtol=1e-4)


def test_vgg16_from_the_hub_gives_torchvisions_features():
    path, vgg = hub_weights("vgg16"), torchvision_vgg("D")
    assert not vgg.load_state_dict(load_file(path), strict=False).missing_keys
    assert_same_taps(pretrained_encoder("vgg16", path), vgg, ends=(2, 7, 12, 19))


def test_vgg19_from_a_local_file_gives_torchvisions_features_and_is_not_taken_for_vgg16(tmp_path):
    path, vgg = tmp_path / "weights.pth", torchvision_vgg("E")
    torch.save(vgg.state_dict(), path)
    assert_same_taps(pretrained_encoder("vgg19", path), vgg, ends=(2, 7, 12, 21))
    with pytest.raises(StylebenchError, match="16 `features` layers, and vgg16 has 13"):
        pretrained_encoder("vgg16", path)


def test_vgg19_has_the_parameter_counts_of_the_published_adain_network():
    assert sum(w.numel() for w in Encoder("vgg19").parameters()) == 3_505_740
    assert sum(w.numel() for w in build_decoder("vgg19", "relu4_1").parameters()) == 3_505_219


def test_normalising_only_rescales_channels_and_brings_their_means_to_1():
    encoder = pretrained_encoder("vgg16", hub_weights("vgg16"))
    encoder.convolutions()[0].bias[0] = -1e6
    images = torch.rand(7, 3, 8, 8).repeat_interleave(4, 2).repeat_interleave(4, 3)
    before = encoder(images)
    normalise(encoder, images.split(5))
    for old, new in zip(before, encoder(images), strict=True):
        means = old.mean((0, 2, 3))
        alive = means > 0.02 * means.mean()
        assert alive.float().mean() > 0.5
        assert_close(new[:, alive], (old / means[:, None, None])[:, alive], atol=5e-3, rtol=1e-3)
        assert new.isfinite().all()
    assert encoder(images)[0][:, 0].max() == 0


@pytest.mark.parametrize("name", ["weights.pth", "weights.safetensors"])
def test_a_web_page_in_place_of_weights_is_named(tmp_path, name):
    (tmp_path / name).write_text("<html>Sign in</html>")
    with pytest.raises(StylebenchError, match=f"{name} is damaged"):
        pretrained_encoder("vgg16", tmp_path / name)


def test_a_weights_file_never_runs_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "weights.pth").write_bytes(pickle.dumps(MakesAFolder(), protocol=2))
    with pytest.raises(StylebenchError, match="more than weights"):
        pretrained_encoder("vgg16", tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


def published_layout(widths, first):
    """A flat list in which each 3x3 convolution is a padding, itself and a ReLU."""
    layers, channels = [], first
    for width in widths:
        if isinstance(width, nn.Module):
            layers.append(width)
        else:
            layers += [nn.ReflectionPad2d(1), nn.Conv2d(channels, width, 3), nn.ReLU()]
            nn.init.kaiming_normal_(layers[-2].weight)
            channels = width
    return layers


@torch.no_grad()
def test_the_published_adain_files_give_their_own_networks_pictures(tmp_path):
    pool, up = nn.MaxPool2d(2, ceil_mode=True), nn.Upsample(scale_factor=2)
    widths = [64, 64, pool, 128, 128, pool, *[256] * 4, pool, *[512] * 4, pool, *[512] * 4]
    vgg = nn.Sequential(nn.Conv2d(3, 3, 1), *published_layout(widths, 3))
    widths = [256, up, 256, 256, 256, 128, up, 128, 64, up, 64, 3]
    decoder = nn.Sequential(*published_layout(widths, 512)[:-1])
    torch.save(vgg.state_dict(), tmp_path / "vgg_normalised.pth")
    torch.save(decoder.state_dict(), tmp_path / "decoder.pth")

    encoder, mirror = Encoder("vgg19"), build_decoder("vgg19", "relu4_1")
    load_published(encoder, tmp_path / "vgg_normalised.pth", "key")
    load_published(mirror, tmp_path / "decoder.pth", "key")
    images = torch.rand(1, 3, 20, 28)
    assert_close(mirror(encoder(images)[-1]), decoder(vgg[:31](images)), atol=1e-4, rtol=1e-4)
    with pytest.raises(StylebenchError, match=r"key: the layers of .*decoder\.pth are not those"):
        load_published(encoder, tmp_path / "decoder.pth", "key")
