"""`stylebench download`, and a study on a machine without a network."""

import hashlib
import shutil
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import CONFIG, TINY, finished, planned, snakemake

from stylebench.cli.main import main
from stylebench.data import dtd, stl10
from stylebench.plan.downloads import yet_to_download
from stylebench.sources.catalogue import ARCHIVES, IMAGE_SETS

TWO_ARCHIVES = """\
data: {name: stl10}
training: {epochs: 1}
folders: {imagenet: /only/on/the/cluster}
style: {encoder: {architecture: vgg16}, images: [dtd]}
methods: {baseline: {}, stylemix: {stylemix: {}}}
"""


@pytest.fixture
def download(here, host, monkeypatch):
    (here / "study.yaml").write_text(TWO_ARCHIVES)
    host.status, host.body = 200, b"an archive"
    for module in (stl10, dtd):
        served = module.ARCHIVE._replace(url=host.url, md5=hashlib.md5(host.body).hexdigest())
        monkeypatch.setattr(module, "ARCHIVE", served)
    return lambda *more: main(["download", "study.yaml", *more])


def test_the_list_names_each_file_once_until_it_is_there(here, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(here / "empty"))
    steps = list(planned(CONFIG / "paper.yaml", seeds=[0]).steps.values())
    lines = yet_to_download(steps, Path("data"))
    of_files = {"stl10_binary.tar.gz": "stl10_binary.tar.gz into data"}
    for model in ("timm/vgg19.tv_in1k", "timm/resnet18.a1_in1k"):
        of_files[f"{model}/model.safetensors"] = f"{model} from the Hugging Face hub"
    for name, line in of_files.items():
        (file := here / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        lines.remove(line)
        assert yet_to_download(steps, Path("data")) == lines


@pytest.mark.parametrize("name", ARCHIVES)
def test_every_archive_has_its_address(name):
    assert import_module(f"stylebench.data.{name}").ARCHIVE.url.endswith(ARCHIVES[name][0])
    assert IMAGE_SETS[name].archive_bytes > 1e8


def test_all_goes_into_data_dir_and_only_once(download, here, host, capsys):
    download()
    assert (here / "data/stl10_binary.tar.gz").read_bytes() == b"an archive"
    assert (here / "data/dtd-r1.0.1.tar.gz").read_bytes() == b"an archive"
    assert not (here / "data/timm/vgg16.tv_in1k/model.safetensors").is_symlink()
    assert sorted(path.name for path in here.iterdir()) == ["data", "study.yaml"]
    host.status = 404
    capsys.readouterr()
    download()
    assert capsys.readouterr().out.startswith("Nothing is left to download")


def test_it_says_first_what_it_will_fetch_and_how_large_that_is(
    download, here, monkeypatch, capsys
):
    def asked(url):
        if "vgg16" not in url:
            raise OSError("no answer")
        return SimpleNamespace(size=553_432_986)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(here / "empty"))
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", asked)
    download("--dry-run")
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "To fetch into data:",
        "625 MB dtd, dtd-r1.0.1.tar.gz",
        "2,640 MB stl10, stl10_binary.tar.gz",
        "unknown timm/resnet18.a1_in1k, from the Hugging Face hub",
        "553 MB timm/vgg16.tv_in1k, from the Hugging Face hub",
        "3,819 MB besides those of unknown size",
    ]
    assert not (here / "data").exists()


def test_only_fetches_what_that_part_needs(download, here, capsys):
    download("--only", "baseline", "--config", "evaluate=[]")
    assert [path.name for path in (here / "data").iterdir()] == ["stl10_binary.tar.gz"]
    assert "2,640 MB  in all\nFetching stl10" in capsys.readouterr().out


def test_only_serves_a_part_whose_images_are_elsewhere(here, monkeypatch, capsys):
    monkeypatch.setattr("stylebench.cli.download._size_on_the_hub", lambda name: 0)
    main(["download", str(CONFIG / "paper.yaml"), "--only", "imagenet", "--dry-run"])
    said = capsys.readouterr().out
    assert "timm/vgg19.tv_in1k" in said
    assert "cifar" not in said


def test_a_failed_download_is_named_and_stops_no_other(download, here, host):
    host.status = 404
    with pytest.raises(SystemExit, match=r"dtd is not in data.*\nstl10 is not in data"):
        download()
    assert (here / "data/timm/vgg16.tv_in1k/model.safetensors").is_file()


def test_a_copy_of_data_dir_serves_a_machine_without_the_hub(here, host):
    main(["download", str(TINY), "--config", "data_dir=carried"])
    (cluster := here / "cluster").mkdir()
    shutil.move(here / "carried", cluster / "data")
    away = {"HF_HUB_CACHE": str(here / "empty"), "HF_ENDPOINT": host.url}  # which answers 404
    snakemake(cluster, "--until", "pretrain_decoder", **away)
    assert finished(cluster, "decoder")
