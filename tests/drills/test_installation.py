"""cekfa installed into a clean environment, away from the checkout, as its users install it."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from drill_tools import CHECKOUT, EXAMPLE, FOUNDER

pytestmark = pytest.mark.slow
AS_ROOT = os.geteuid() == 0


def ordinary_user():
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if AS_ROOT else {}


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("cekfa-*.whl"))


@pytest.fixture(scope="module")
def environment():
    """A new virtual environment that anyone can run, holding only torch, a very large download."""
    name = f"python3.{sys.version_info.minor}"
    for python in (Path(sys.executable).resolve(), Path("/usr/bin", name), Path("/usr/local/bin", name)):
        if subprocess.run(["test", "-x", python], **ordinary_user()).returncode == 0:
            break
    else:
        pytest.skip(f"needs a {name} that an ordinary user can run")
    with tempfile.TemporaryDirectory(prefix="cekfa-drill-", dir="/tmp") as place:
        (folder := Path(place)).chmod(0o755)
        subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
        torch = distribution("torch")
        for part in {file.parts[0] for file in torch.files} - {".."}:
            shutil.copytree(torch.locate_file(part), folder / "lib" / name / "site-packages" / part)
        yield folder


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def installed(request, environment, wheel):
    if request.param == "git URL" and not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout")
    source = wheel if request.param == "wheel" else f"git+{CHECKOUT.as_uri()}"
    pip("--python", environment, "install", "--constraint", CHECKOUT / "constraints.txt", source)
    yield environment / "bin/cekfa"
    pip("--python", environment, "uninstall", "--yes", "cekfa")


def test_the_wheel_holds_the_package_with_its_migrations_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {"cekfa"}
    assert {"cekfa/migrations/env.py", "cekfa/migrations/sql/0001_facts.sql", "cekfa/py.typed"} <= names
    assert not any(name.endswith(".pyc") for name in names)


@pytest.mark.parametrize("user", ["ordinary user", "root"])
def test_ingest_predict_and_sql(installed, user, open_folder):
    if user == "root" and not AS_ROOT:
        pytest.skip("needs root")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("CEKFA_", "XDG_"))}
    if user == "root":
        account = {}
        variables["CEKFA_HOME"] = str(open_folder / "home")
    else:  # with no settings and no caches
        account = ordinary_user()
        os.chown(open_folder, account.get("user", -1), account.get("group", -1))
        variables |= {"HOME": str(open_folder), "HF_HOME": str(open_folder / "models")}
    open_folder.chmod(0o755 if user == "root" else 0o700)
    shutil.copy(EXAMPLE, open_folder)

    def run(*arguments):
        options = {"cwd": open_folder, "env": variables, "umask": 0o077, **account}
        done = subprocess.run([installed, *arguments, "--json"], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    try:
        assert run("ingest", EXAMPLE.name)["added"] > 100
        predicted = [prediction["tail"] for prediction in run("predict", *FOUNDER)["predictions"]]
        stored = run("sql", "SELECT tail FROM cekfa.predicted_facts ORDER BY rank")
        assert [row["tail"] for row in stored] == predicted != []
        assert run("db", "backup", "all.dump")["graphs"] == ["default"]
    finally:
        run("db", "stop")


def test_the_compose_file_keeps_its_server_private_and_its_data_in_a_volume():
    for compose in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(compose[0])
            and not subprocess.run([*compose, "version"], capture_output=True).returncode
        ):
            break
    else:
        pytest.skip("needs Docker Compose")
    command = [*compose, "--env-file", os.devnull, "config", "--format", "json"]

    def configure(password):
        variables = os.environ | {"POSTGRES_PASSWORD": password}
        return subprocess.run(command, cwd=CHECKOUT, env=variables, capture_output=True)

    assert configure("").returncode != 0
    service = json.loads(configure("secret").stdout)["services"]["database"]
    assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"]
    assert [(volume["type"], volume["target"]) for volume in service["volumes"]] == [
        ("volume", "/var/lib/postgresql")
    ]
