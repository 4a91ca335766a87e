"""The default parser installs itself through a conda client, for which a script stands in here."""

import sys
from contextlib import nullcontext

import pytest

from pairzoo import UserError
from pairzoo.output.console import other_rank, silenced
from pairzoo.text import pipeline

from support import written

# As conda 26 does, it reports on stdout and cannot place a noarch package in an environment without Python.
CLIENT = """#!/bin/sh
echo "Downloading 50%"
case "${0##*/} $* " in
    micromamba*|*" python "*) ;;
    *) echo "CondaError: Unable to determine python site-packages dir in target_prefix!" >&2; exit 1;;
esac
while [ "$1" != --prefix ]; do shift; done
package="$2/lib/python3.14/site-packages/xx_tiny"
PATH=/usr/bin:/bin
mkdir -p "$package/xx_tiny-3.8.0" "$package-3.8.0.dist-info"
touch "$package/__init__.py" "$package/xx_tiny-3.8.0/config.cfg"
echo '{"lang": "xx", "name": "tiny", "version": "3.8.0"}' > "$package/meta.json"
"""


def program(name, script):
    path = written(f"bin/{name}", script)
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def parsers(tmp_path, monkeypatch):
    folder = tmp_path / "cache/parsers"
    monkeypatch.setenv("PAIRZOO_CACHE", str(folder.parent))
    monkeypatch.setattr(pipeline, "DEFAULT_PARSER", "xx_tiny")
    monkeypatch.setattr(sys, "executable", program("python", "#!/bin/sh\nexit 3\n"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return folder


@pytest.mark.parametrize("client", ["conda", "mamba", "micromamba"])
def test_each_client_installs_the_parser_and_leaves_nothing_else(client, parsers):
    program(client, CLIENT)
    assert (pipeline.pipeline_folder("xx_tiny") / "config.cfg").is_file()
    assert {path.name for path in parsers.iterdir()} - {".lock"} == {"xx_tiny"}


def test_without_conda_spacy_downloads_it_into_the_cache(parsers):
    program("python", CLIENT.replace("--prefix", "--target").replace("micromamba*", "python*"))
    assert pipeline.pipeline_folder("xx_tiny") == parsers / "xx_tiny/xx_tiny-3.8.0"


@pytest.mark.parametrize(("context", "shown"), [(nullcontext, True), (other_rank, True), (silenced, False)])
def test_the_installers_progress_goes_to_stderr(context, shown, parsers, capfd):
    program("conda", CLIENT)
    with context():
        pipeline.pipeline_folder("xx_tiny")
    out, err = capfd.readouterr()
    assert out == ""
    assert "Downloading 50%" in err if shown else err == ""


def test_a_failed_install_names_each_cause(parsers, capfd):
    program("conda", "#!/bin/sh\necho 'No space left on device' >&2\nexit 1\n")
    with pytest.raises(UserError, match="spacy download xx_tiny"):
        pipeline.pipeline_folder("xx_tiny")
    err = capfd.readouterr().err
    assert "conda failed: No space left on device" in err
    assert "python failed: exit code 3" in err
